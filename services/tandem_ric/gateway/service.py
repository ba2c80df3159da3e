"""Start the gateway: its media port, its calls to the xApp, and its operator's port."""

import logging
import resource
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tandem_ric.core.radio.p1203 import clip_mos
from tandem_ric.errors import InputError
from tandem_ric.gateway.address_table import TableFile
from tandem_ric.gateway.api import operator_app
from tandem_ric.gateway.exchange import Exchange
from tandem_ric.gateway.media_port import MediaPort
from tandem_ric.gateway.messages import Origin
from tandem_ric.gateway.proxy import Proxy
from tandem_ric.gateway.state.addresses import AddressMap, UeSubnet
from tandem_ric.gateway.state.players import Players
from tandem_ric.interfaces.http.addresses import authority
from tandem_ric.interfaces.http.async_client import AsyncClient
from tandem_ric.interfaces.http.server import Endpoint, every, serve

log = logging.getLogger(__name__)

# Between looks at the operator's table. Chosen: within a segment of a UE's attaching.
_FOLLOW_S = 1.0
# Design limit: if every client stops reading, this many fit in the Helm chart's 1 GiB.
_MAX_CONNECTIONS = 5_000
# Chosen: the files that are left for the operator's port, the xApp and Python itself.
_SPARE_FILES = 100


@dataclass(frozen=True)
class GatewayConfig:
    """The settings of one gateway.

    Attributes:
        table: The operator's CSV file of addresses and UEs.
        any_page: Whether every web page may read media for which the origin names no pages.
        tls: For the media port.
    """

    origin: Origin
    xapp_url: str
    subnets: Sequence[UeSubnet]
    table: Path | None
    client_connections: int
    any_page: bool
    tls: ssl.SSLContext | None


def media_tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    """Return the media port's TLS settings, if it has any, or raise `InputError`."""
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise InputError("--media-cert and --media-key go together")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(f"--media-cert and --media-key are not matching PEM: {error}") from None
    return context


def _room_for_connections() -> int:
    """Raise the limit on open files, and return how many clients' connections fit under it."""
    needed = 2 * _MAX_CONNECTIONS + _SPARE_FILES  # each may have one to the origin
    files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= files < needed:
        with suppress(ValueError, OSError):
            allowed = needed if most == resource.RLIM_INFINITY else min(needed, most)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, most))
            files = allowed
        return (files - _SPARE_FILES) // 2
    return _MAX_CONNECTIONS


async def run_gateway(media: socket.socket, endpoint: Endpoint, config: GatewayConfig) -> None:
    """Serve media on `media`, and the operator on `endpoint`, until SIGINT or SIGTERM."""
    addresses, players, security = AddressMap(config.subnets), Players(), endpoint.security
    table = TableFile(config.table, addresses) if config.table else None
    clip_mos(np.ones(1), np.zeros(1))  # compiles the kernel before any request can wait for it
    client = AsyncClient(security)
    proxy = Proxy(config.origin, addresses, players, config.any_page)
    port = MediaPort(proxy, config.client_connections, _room_for_connections())
    jobs = [
        port.serve(media, config.tls),
        Exchange(client, config.xapp_url, security.headers, players).run(),
        *([every(_FOLLOW_S, table.follow)] if table else []),
    ]
    log.info(
        "serving %s on %s, with metrics at %s",
        *(config.origin.url, authority(*media.getsockname()[:2]), endpoint.url),
    )
    try:
        await serve(operator_app(players, security), endpoint, *jobs)
    finally:
        await client.close()
