"""The gRPC server: E2, health and reflection."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tandem_ric.core.control import warm_up
from tandem_ric.errors import InputError
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVER_OPTIONS, SERVICE, server_credentials
from tandem_ric.interfaces.http.addresses import authority
from tandem_ric.interfaces.security import Access, Security
from tandem_ric.xapp.southbound.driver import Attach
from tandem_ric.xapp.southbound.grpc_e2.kpm import KpmService
from tandem_ric.xapp.southbound.grpc_e2.link import Context, GrpcLink
from tandem_ric.xapp.state.session import Session


class _Tokens(grpc.aio.ServerInterceptor):
    """Connecting a node needs the write token, health checks none, and the rest the read token."""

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


class GrpcDriver:
    """The `SouthboundDriver` that listens for the service in e2.proto."""

    def __init__(
        self, host: str, port: int, security: Security, sessions: Mapping[str, Session]
    ) -> None:
        self._address, self._security = authority(host, port), security
        self._kpm = KpmService(sessions)
        # Compiles the codec's kernels before any tick is timed.
        codec.decode_indication(codec.encode_indication(warm_up.indication(1)), warm_up.NODE)

    async def serve(self, attach: Attach) -> None:
        async def connect(_: Any, context: Context) -> None:
            await GrpcLink(context).run(attach)

        server = grpc.aio.server(interceptors=[_Tokens(self._security)], options=SERVER_OPTIONS)
        methods: dict[str, Any] = {
            # Connect passes raw bytes, so that a message which does not parse gets a cause too.
            "Connect": grpc.stream_stream_rpc_method_handler(connect),
            "Subscribe": grpc.unary_stream_rpc_method_handler(
                self._kpm.subscribe, pb.KpmSubscription.FromString, pb.KpmReport.SerializeToString
            ),
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, methods)])
        checks = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        await checks.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
        reflection.enable_server_reflection(
            [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server
        )
        try:
            if credentials := server_credentials(self._security):
                server.add_secure_port(self._address, credentials)
            else:
                server.add_insecure_port(self._address)
        except RuntimeError:
            raise InputError(f"cannot listen on {self._address}") from None
        await server.start()
        try:
            await asyncio.Future()
        finally:
            await server.stop(grace=None)
