"""The gRPC server: E2, health and reflection."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tandem_ric.errors import InputError
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVER_OPTIONS, SERVICE, server_credentials
from tandem_ric.interfaces.http.addresses import authority
from tandem_ric.interfaces.security import Access, Security
from tandem_ric.xapp.southbound.grpc_e2.link import NodeStream
from tandem_ric.xapp.state.reports import KpmFeed
from tandem_ric.xapp.state.ric import Ric

Context = grpc.aio.ServicerContext[Any, Any]

MAX_SUBSCRIBERS_PER_NODE = 16


class _Tokens(grpc.aio.ServerInterceptor):
    """Steering a node needs the write token, health checks none, and the rest the read token."""

    def __init__(self, security: Security) -> None:
        self._security = security

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        method = handler_call_details.method
        needed = Access.WRITE if method == f"/{SERVICE}/Connect" else Access.READ
        metadata = dict(handler_call_details.invocation_metadata)
        access = self._security.access(metadata.get("authorization", ""))
        if access >= needed or method.startswith(f"/{health.SERVICE_NAME}/"):
            return await continuation(handler_call_details)

        async def deny(_: Any, context: Context) -> None:
            if access is Access.READ:
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "this token may only read")
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "this needs a valid bearer token")

        return grpc.stream_stream_rpc_method_handler(deny)


async def _subscribe(ric: Ric, request: pb.KpmSubscription, context: Context) -> None:
    if not (session := ric.sessions.get(request.node_id)):
        await context.abort(grpc.StatusCode.NOT_FOUND, "no such node is connected to this xApp")
    node = session.node
    period_ticks, rest_ms = divmod(request.reporting_period_ms, node.tick_ms)
    if rest_ms:
        detail = f"action-not-supported: the period must be a multiple of {node.tick_ms} ms"
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, detail)
    if session.num_subscribers >= MAX_SUBSCRIBERS_PER_NODE:
        detail = f"ric-resource-limit: a node has at most {MAX_SUBSCRIBERS_PER_NODE} subscribers"
        await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, detail)
    feed = KpmFeed(session, period_ticks or node.round_ticks, request.per_ue)

    async def send_reports() -> None:
        await context.send_initial_metadata(())
        while True:
            await context.write(await feed.reports.get())

    session.watchers.add(feed.after_tick)
    session.num_subscribers += 1
    sending = asyncio.create_task(send_reports())
    try:
        waits: list[asyncio.Future[Any]] = [sending, session.ended]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        sending.cancel()
        session.watchers.discard(feed.after_tick)
        session.num_subscribers -= 1
    await context.abort(grpc.StatusCode.UNAVAILABLE, "the node has disconnected")


async def start_e2_server(ric: Ric, host: str, port: int, security: Security) -> grpc.aio.Server:
    async def connect(_: Any, context: Context) -> None:
        await NodeStream(ric, context).run()

    async def subscribe(request: pb.KpmSubscription, context: Context) -> None:
        await _subscribe(ric, request, context)

    server = grpc.aio.server(interceptors=[_Tokens(security)], options=SERVER_OPTIONS)
    methods: dict[str, Any] = {
        # Connect passes raw bytes, so that a message which does not parse gets a cause too.
        "Connect": grpc.stream_stream_rpc_method_handler(connect),
        "Subscribe": grpc.unary_stream_rpc_method_handler(
            subscribe, pb.KpmSubscription.FromString, pb.KpmReport.SerializeToString
        ),
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, methods)])
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    await checks.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection(
        [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    address, credentials = authority(host, port), server_credentials(security)
    try:
        if credentials:
            server.add_secure_port(address, credentials)
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        raise InputError(f"cannot listen on {address}") from None
    await server.start()
    return server
