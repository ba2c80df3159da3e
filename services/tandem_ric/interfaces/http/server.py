"""Run a service: its HTTP port, its background tasks and a graceful shutdown."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.responses import PlainTextResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from tandem_ric.interfaces.http.access import AccessMiddleware
from tandem_ric.interfaces.http.addresses import authority, listen, reachable, service_url
from tandem_ric.interfaces.http.problems import RESPONSES, add_error_handlers
from tandem_ric.interfaces.security import Security


class Endpoint:
    """A service's bound HTTP port.

    Attributes:
        name: Tells this replica from others, and is the same after a restart.
        public_url: How other services reach this replica in particular, if it was given.
    """

    def __init__(self, host: str, port: int, public_url: str | None = None) -> None:
        self.security = Security.from_environment()
        self.security.check_listening(host)
        public_url = public_url and service_url(public_url)
        self.host, self.public_url = host, public_url
        self.listener = listen(host, port)
        self.name = f"{socket.gethostname()}/{authority(host, port)}"
        self.url = public_url or f"{self.security.scheme}://{authority(reachable(host), port)}"


def create_app(
    title: str,
    security: Security,
    why_unready: Callable[[], str | None],
    metrics: Callable[[], Iterator[str]],
) -> FastAPI:
    """Return an app with probes and metrics.

    Args:
        why_unready: Gives None while the service can do its job.
        metrics: Yields the exposition of what prometheus_client's registry does not hold.
    """
    # FastAPI's documentation pages would load scripts from the internet.
    app = FastAPI(
        title=title,
        version=version("tandem-ric"),
        docs=None,
        redirect_slashes=False,
        responses=RESPONSES,
    )
    app.add_middleware(AccessMiddleware, security=security)
    add_error_handlers(app)
    disable_created_metrics()  # type: ignore[no-untyped-call]

    @app.get("/healthz", response_class=PlainTextResponse)
    async def alive() -> str:
        return "ok\n"

    @app.get("/readyz", response_class=PlainTextResponse)
    async def ready() -> str:
        if reason := why_unready():
            raise HTTPException(503, reason)
        return "ok\n"

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus_metrics() -> StreamingResponse:
        async def parts() -> AsyncIterator[str]:
            yield generate_latest().decode()
            for part in metrics():
                yield part
                await asyncio.sleep(0)  # lets ticks run between the parts of a large scrape

        return StreamingResponse(parts(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again, and skip the service's own clean-up


async def serve(app: FastAPI, endpoint: Endpoint, *jobs: Coroutine[Any, Any, None]) -> None:
    """Serve until SIGINT, SIGTERM or SIGHUP, or until a job ends. A job's error is raised."""
    security = endpoint.security
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,  # well within the 5 s that `tandem up` waits for a service
        timeout_keep_alive=75,  # longer than clients keep theirs, so that they close first
        ssl_certfile=security.tls_cert,
        ssl_keyfile=security.tls_key,
        ssl_ca_certs=security.client_ca and str(security.client_ca),
        ssl_cert_reqs=ssl.CERT_REQUIRED if security.client_ca else ssl.CERT_NONE,
    )
    gc.freeze()  # a full collection over all that was imported would take several ticks
    server, stop = _Server(config), asyncio.Event()
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not under_nohup)):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    serving = asyncio.create_task(server.serve([endpoint.listener]))
    tasks = [asyncio.create_task(job) for job in (stop.wait(), *jobs)]
    ended, _ = await asyncio.wait([serving, *tasks], return_when=asyncio.FIRST_COMPLETED)
    server.should_exit = True
    for task in tasks:
        task.cancel()
    await asyncio.wait([serving, *tasks])
    for task in ended:
        task.result()


async def every(
    period_s: float, step: Callable[[], Awaitable[None]], wake: asyncio.Event | None = None
) -> None:
    """Repeat `step` for ever, with a pause of `period_s` that setting `wake` cuts short."""
    wake = wake or asyncio.Event()
    while True:
        wake.clear()
        await step()
        with suppress(TimeoutError):
            async with asyncio.timeout(period_s):
                await wake.wait()
