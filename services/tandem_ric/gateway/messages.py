"""What the proxy changes in a request and in its response: the target, and the header fields."""

import re
from typing import Self
from urllib.parse import unquote

from multidict import CIMultiDict, MultiMapping
from yarl import URL

from tandem_ric.errors import InputError
from tandem_ric.interfaces import cmsd
from tandem_ric.interfaces.http.addresses import service_url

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
    "|x.(http.)?method(.override)?"
)
# A segment that some server takes for "..": with either slash, or with parameters after it.
_PARENT = re.compile(r"[/\\]\.\.\s*(?:[/\\;?#]|$)|[\x00-\x1f]")
# Chosen: no server decodes a path more often than this, even behind other proxies.
_DECODINGS = 4
# The longest that Chromium keeps a preflight's answer.
_PREFLIGHT_S = "7200"


class Origin:
    """The one server that the gateway calls, and the path on it that clients stay below."""

    def __init__(self, url: URL) -> None:
        self.url, self._path = url, url.raw_path.rstrip("/")

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls(URL(service_url(text)))
        except InputError, ValueError:
            raise InputError(
                "--origin looks like http://media.example:8000/videos, with no user, password or "
                "query"
            ) from None

    def locate(self, target: str) -> URL | None:
        """Return the URL for a request's target, or None if it might not be below the origin's."""
        path, _, query = target.partition("?")
        decoded = path
        for _ in range(_DECODINGS):
            decoded = unquote(decoded)
        is_plain = target.isascii() and "#" not in target and unquote(decoded) == decoded
        if not (is_plain and path.startswith("/")) or _PARENT.search(decoded):
            return None
        return URL.build(
            scheme=self.url.scheme,
            authority=self.url.raw_authority,
            path=self._path + path,
            query_string=query,
            encoded=True,
        )

    def relocate(self, location: str, requested: URL) -> str:
        """Return a redirect's Location for the client, which stays on the gateway if it can."""
        try:
            url = requested.join(URL(location, encoded=True))
            server = url.scheme, url.host, url.port
        except ValueError:
            return location
        is_same = server == (self.url.scheme, self.url.host, self.url.port)
        if is_same and url.raw_path.startswith(f"{self._path}/"):
            target = url.raw_path_qs.removeprefix(self._path)
            # A client would take what follows two slashes for a host.
            return f"/.{target}" if target.startswith(("//", "/\\")) else target
        return str(url)


def end_to_end(fields: MultiMapping[str]) -> CIMultiDict[str]:
    """Return the header fields that a proxy passes on, with its own Via."""
    named = ",".join(fields.getall("Connection", ())).lower().replace(",", " ").split()
    dropped = _HOP_BY_HOP.union(named)
    kept = CIMultiDict([field for field in fields.items() if field[0].lower() not in dropped])
    kept.add("Via", _VIA)
    return kept


def request_fields(fields: MultiMapping[str], client: str, is_manifest: bool) -> CIMultiDict[str]:
    """Return the header fields to send to the origin, for a request from the address `client`."""
    kept = CIMultiDict(
        [
            (name, value)
            for name, value in end_to_end(fields).items()
            if value.isascii() and not _NOT_FORWARDED.fullmatch(name.lower())
        ]
    )
    kept["X-Forwarded-For"] = client
    if is_manifest:  # the gateway reads it too, and knows no other coding
        codings = ",".join(kept.popall("Accept-Encoding", ())).split(",")
        kept["Accept-Encoding"] = next((c.strip() for c in codings if "gzip" in c), "identity")
    return kept


def add_signal(fields: CIMultiDict[str], max_kbps: float) -> None:
    """Add a cap to a response's fields; inf lifts any earlier one."""
    fields[cmsd.HEADER] = cmsd.dynamic_field(max_kbps, fields.getall(cmsd.HEADER, ()))


def add_cors(fields: CIMultiDict[str], allows_any_page: bool) -> None:
    """Let a player's script read a response's signal. The origin's own choice of pages stands."""
    if allows_any_page:
        fields.setdefault("Access-Control-Allow-Origin", "*")
    exposed = [*fields.getall("Access-Control-Expose-Headers", ()), cmsd.HEADER, "Content-Range"]
    fields["Access-Control-Expose-Headers"] = ", ".join(exposed)


def preflight_fields(request: MultiMapping[str]) -> dict[str, str]:
    """Return the answer to OPTIONS, which lets any page send CMCD headers.

    An origin that has never heard of CMCD would refuse them. Whether the page may read the media is
    still decided by the response that carries it.
    """
    fields = {"Allow": METHODS, "Vary": "Origin, Access-Control-Request-Headers"}
    page, asked = request.get("Origin", ""), request.get("Access-Control-Request-Headers", "")
    if page and (page + asked).isascii():
        fields |= {
            "Access-Control-Allow-Origin": page,
            "Access-Control-Allow-Credentials": "true",
            "Access-Control-Allow-Methods": METHODS,
            "Access-Control-Allow-Headers": asked,
            "Access-Control-Max-Age": _PREFLIGHT_S,
        }
    return fields
