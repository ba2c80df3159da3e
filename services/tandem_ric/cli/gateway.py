"""`tandem gateway`: the HTTP proxy that carries signals to video players."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from tandem_ric.cli import options
from tandem_ric.cli.options import DEFAULT_XAPP_URL, LOOPBACK
from tandem_ric.cli.services import LogLevel, Logs, Supervised, run_service, start_service

# With no map of addresses, a client on this machine is a UE: 127.0.0.7 is UE 7.
_LOOPBACK_SUBNET = "127.0.0.0/16"

OriginUrl = Annotated[
    str,
    typer.Option(
        metavar="URL", envvar="TANDEM_ORIGIN", help="The server of the DASH or HLS media."
    ),
]
UeSubnets = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NODE=]CIDR",
        envvar="TANDEM_UE_SUBNET",
        help="A subnet in which an address's host number is its UE's id; may be repeated. "
        f"With no table, {_LOOPBACK_SUBNET} by default.",
    ),
]
UeAddresses = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        envvar="TANDEM_UE_ADDRESSES",
        help="A CSV file with the columns address, ue_id and perhaps node. Changes are followed.",
    ),
]
MediaHost = Annotated[
    str, typer.Option(envvar="TANDEM_HOST", help="The media port's address. It needs no token.")
]
MetricsHost = Annotated[
    str, typer.Option(envvar="TANDEM_METRICS_HOST", help="The address for probes and metrics.")
]
MetricsPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Their port; by default --port plus 1.")
]
ClientConnections = Annotated[
    int, typer.Option(min=1, envvar="TANDEM_CLIENT_CONNECTIONS", help="The most from one client.")
]
AnyPage = Annotated[
    bool,
    typer.Option(
        "--any-page",
        envvar="TANDEM_ANY_PAGE",
        help="Let any web page read media for which the origin names no page (CORS).",
    ),
]
MediaCert = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="TANDEM_MEDIA_CERT", help="PEM, for HTTPS to players."),
]
MediaKey = Annotated[
    Path | None, typer.Option(metavar="FILE", envvar="TANDEM_MEDIA_KEY", help="Its private key.")
]


def gateway(
    origin: OriginUrl,
    a1: options.XappUrl = DEFAULT_XAPP_URL,
    ue_subnet: UeSubnets = None,
    ue_addresses: UeAddresses = None,
    host: MediaHost = LOOPBACK,
    port: Annotated[int, typer.Option(min=1, max=65534, help="The media port.")] = 8084,
    metrics_host: MetricsHost = LOOPBACK,
    metrics_port: MetricsPort = None,
    client_connections: ClientConnections = 64,
    any_page: AnyPage = False,
    media_cert: MediaCert = None,
    media_key: MediaKey = None,
    log_level: Logs = LogLevel.INFO,
    supervised: Supervised = False,
) -> None:
    """Run the media gateway, which carries signals to players."""
    start_service("gateway", log_level, supervised)
    from tandem_ric.errors import InputError
    from tandem_ric.gateway.messages import Origin
    from tandem_ric.gateway.service import GatewayConfig, media_tls, run_gateway
    from tandem_ric.gateway.state.addresses import UeSubnet
    from tandem_ric.interfaces.http.addresses import listen, service_url
    from tandem_ric.interfaces.http.server import Endpoint
    from tandem_ric.interfaces.security import is_loopback

    if not (ue_subnet or ue_addresses):
        ue_subnet = [_LOOPBACK_SUBNET]
        if not is_loopback(host):
            logging.getLogger(__name__).warning(
                "clients on other machines get no cap without --ue-subnet or --ue-addresses"
            )
    config = GatewayConfig(
        origin=Origin.parse(origin),
        xapp_url=service_url(a1),
        subnets=[UeSubnet.parse(text) for text in ue_subnet or []],
        table=ue_addresses,
        client_connections=client_connections,
        any_page=any_page,
        tls=media_tls(media_cert, media_key),
    )
    media = listen(host, port)
    try:
        endpoint = Endpoint(metrics_host, metrics_port or port + 1)
    except InputError as error:
        cause = str(error).replace("--host", "--metrics-host")
        raise InputError(f"the metrics port: {cause}") from None
    run_service(run_gateway(media, endpoint, config))
