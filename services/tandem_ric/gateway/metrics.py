"""The gateway's counters, in prometheus_client's registry."""

from functools import cache

from prometheus_client import Counter, Gauge

_RESPONSES = Counter("tandem_gateway_responses_total", "Responses on the media port", ["status"])
SENT_BYTES = Counter("tandem_gateway_sent_bytes_total", "Bytes of bodies relayed to clients")
ORIGIN_FAILURES = Counter(
    "tandem_gateway_origin_failures_total", "Requests that the origin did not answer in full"
)
UNMAPPED = Counter("tandem_gateway_unmapped_requests_total", "Requests from no known UE's address")
MALFORMED_CMCD = Counter("tandem_gateway_malformed_cmcd_total", "Requests whose CMCD was ignored")
CONNECTIONS = Gauge("tandem_gateway_connections", "Open connections on the media port")
REFUSED_CONNECTIONS = Counter(
    "tandem_gateway_refused_connections_total", "Connections closed for being over a limit"
)
PLAYERS = Gauge("tandem_gateway_players", "UEs that made a request in the last two minutes")
CAPPED_PLAYERS = Gauge("tandem_gateway_capped_players", "Those of them that have a cap")
UNKNOWN_PLAYERS = Gauge("tandem_gateway_unknown_players", "Those that their node does not report")
XAPP_FAILURES = Counter("tandem_gateway_xapp_failures_total", "Calls to the xApp that failed")


@cache
def _responses(hundreds: int) -> Counter:
    return _RESPONSES.labels(f"{hundreds}xx")


def count_response(status: int) -> None:
    _responses(status // 100).inc()
