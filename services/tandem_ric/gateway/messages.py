"""What the proxy changes in a request and in its response: the target, and the header fields."""

import re
from typing import Self
from urllib.parse import unquote

from multidict import CIMultiDict
from yarl import URL

from tandem_ric.errors import InputError
from tandem_ric.interfaces import cmsd
from tandem_ric.interfaces.http.addresses import service_url
from tandem_ric.interfaces.manifests import is_manifest

type Fields = CIMultiDict[str]

METHODS = "GET, HEAD, OPTIONS"
_VIA = "1.1 tandem-gateway"
# RFC 9110, 7.6.1: these are about one connection. So is Alt-Svc, in that it names the origin's.
_HOP_BY_HOP = frozenset({
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection",
    "te", "trailer", "transfer-encoding", "upgrade", "alt-svc",
})  # fmt: skip
# No body is forwarded. With the rest, a client could choose the origin's path, method or host, or
# pose as another client.
_NOT_FORWARDED = re.compile(
    "host|content-length|expect|forwarded|x.forwarded.*|x.real.ip|x.(original|rewrite).ur[il]"
    "|x.(http.)?method(.override)?",
    re.IGNORECASE,
)
# A segment that some server takes for "..": with either slash, or with parameters after it.
_PARENT = re.compile(r"[/\\]\.\.\s*(?:[/\\;?#]|$)|[\x00-\x1f]")
# Chosen: no server decodes a path more often than this, even behind other proxies.
_DECODINGS = 5
# The longest that Chromium keeps a preflight's answer.
_PREFLIGHT_S = "7200"


class Origin:
    """The one server that the gateway calls, and the path on it that clients stay below."""

    def __init__(self, url: URL) -> None:
        self.url, self._path = url, url.raw_path.rstrip("/")
        self.host = str(url.host_port_subcomponent)

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls(URL(service_url(text)))
        except InputError, ValueError:
            raise InputError(
                "--origin looks like http://media.example:8000/videos, with no user, password or "
                "query"
            ) from None

    def locate(self, target: str) -> str | None:
        """Return a request's target on the origin, or None if it might be above its path."""
        decoded = target.partition("?")[0]
        for _ in range(_DECODINGS):
            if decoded == (decoded := unquote(decoded)):
                is_below = target.startswith("/") and not _PARENT.search(decoded)
                return self._path + target if is_below else None
        return None

    def relocate(self, location: str, target: str) -> str:
        """Return a redirect's Location for the client, which stays on the gateway if it can."""
        try:
            requested = URL(f"{self.url.origin()}{target}", encoded=True)
            url = requested.join(URL(location, encoded=True))
            server = url.scheme, url.host, url.port
        except ValueError:
            return location
        is_same = server == (self.url.scheme, self.url.host, self.url.port)
        if is_same and url.raw_path.startswith(f"{self._path}/"):
            path = url.raw_path_qs.removeprefix(self._path)
            # A client would take what follows two slashes for a host.
            return f"/.{path}" if path.startswith(("//", "/\\")) else path
        return str(url)


def encode_head(first_line: str, fields: Fields) -> bytes:
    """Return a message's head. Its parts came through a parser, so none holds a line break."""
    lines = [first_line, *map(": ".join, fields.items()), "\r\n"]
    return "\r\n".join(lines).encode("latin-1", "replace")


def end_to_end(fields: Fields) -> Fields:
    """Return the header fields that a proxy passes on, with its own Via."""
    named = ",".join(fields.getall("Connection", ())).lower().replace(",", " ").split()
    kept = fields.copy()
    for name in _HOP_BY_HOP.union(named).intersection(map(str.lower, fields)):
        del kept[name]
    kept.add("Via", _VIA)
    return kept


def request_fields(fields: Fields, client: str, path: str) -> Fields:
    """Return the header fields to send to the origin, for a request from the address `client`."""
    kept = end_to_end(fields)
    for name in list(filter(_NOT_FORWARDED.fullmatch, kept)):
        kept.popall(name, None)
    kept["X-Forwarded-For"] = client
    if is_manifest(path):  # the gateway reads it too, and knows no other coding
        codings = ",".join(kept.popall("Accept-Encoding", ())).split(",")
        kept["Accept-Encoding"] = next((c.strip() for c in codings if "gzip" in c), "identity")
    return kept


def add_signal(fields: Fields, max_kbps: float) -> None:
    """Add a cap to a response's fields; inf lifts any earlier one."""
    fields[cmsd.HEADER] = cmsd.dynamic_field(max_kbps, fields.getall(cmsd.HEADER, ()))


def add_cors(fields: Fields, allows_any_page: bool) -> None:
    """Let a player's script read a response's signal. Any pages that the origin names stand."""
    if allows_any_page:
        fields.setdefault("Access-Control-Allow-Origin", "*")
    exposed = [*fields.getall("Access-Control-Expose-Headers", ()), cmsd.HEADER, "Content-Range"]
    fields["Access-Control-Expose-Headers"] = ", ".join(exposed)


def preflight_fields(request: Fields) -> Fields:
    """Return the answer to OPTIONS, which lets any page send CMCD headers.

    An origin that has never heard of CMCD would refuse them. Whether the page may read the media is
    still decided by the response that carries it.
    """
    fields = {"Allow": METHODS, "Vary": "Origin, Access-Control-Request-Headers"}
    page, asked = request.get("Origin", ""), request.get("Access-Control-Request-Headers", "")
    if page:
        fields |= {
            "Access-Control-Allow-Origin": page,
            "Access-Control-Allow-Credentials": "true",
            "Access-Control-Allow-Methods": METHODS,
            "Access-Control-Allow-Headers": asked,
            "Access-Control-Max-Age": _PREFLIGHT_S,
        }
    return CIMultiDict(fields)
