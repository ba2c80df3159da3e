"""Common Media Client Data (CTA-5004): what a player says of itself with each request.

Version 1 gives one number for a key, and version 2 a list with one for each type of media, as in
`br=(3000;v 128;a)`. Either comes in the `CMCD` query argument or in four headers.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

import http_sf

HEADERS = ("CMCD-Object", "CMCD-Request", "CMCD-Session", "CMCD-Status")
# Design limit on the time that parsing takes: several times what dash.js sends with every key.
MAX_BYTES = 2048
# CTA-5004's limit on `sid`.
_MAX_SESSION_ID = 64
# Design limit on the memory of cached members: twice a session id with its key.
_MAX_MEMBER_BYTES = 140

_ARGUMENT = re.compile(r"(?:^|&)CMCD=([^&]*)")
# A dictionary's member: all up to the next comma that is not within a string.
_MEMBER = re.compile(rb'(?:[^,"]++|"(?:[^"\\]++|\\.)*+"?)++')
_KEYS = frozenset(b"ab bl br bs d ot pr sid sta tab tb".split())


class CmcdError(ValueError):
    """A request's CMCD is too long, or has a needed key that is not well formed (RFC 9651)."""


class Media(Enum):
    """What a requested object holds. Video may have its sound in the same segments."""

    VIDEO = auto()
    AUDIO = auto()
    OTHER = auto()


_OBJECT_TYPES = {"v": Media.VIDEO, "av": Media.VIDEO, "a": Media.AUDIO}


class Cmcd(NamedTuple):
    """A player's claims about one request. None is a key that is missing, or is not valid.

    Attributes:
        kbps, top_kbps: The object's bit rate (`br`), and the highest that may be played (`tb`).
        duration_s, buffer_s: The object's length (`d`), and the media that is buffered (`bl`).
        was_starved: Whether the buffer ran empty since the last request (`bs`).
        speed: The playback rate (`pr`), which is 0 during a pause.
    """

    session_id: str = ""
    media: Media = Media.OTHER
    kbps: float | None = None
    top_kbps: float | None = None
    duration_s: float | None = None
    buffer_s: float | None = None
    was_starved: bool = False
    speed: float = 1.0


def read_cmcd(query: str, headers: Mapping[str, str]) -> Cmcd | None:
    """Return a request's CMCD, or None if it has none. `query` is still percent-encoded.

    Raises:
        CmcdError: If it cannot be read.
    """
    if fields := [value for name in HEADERS if (value := headers.get(name))]:
        return _decode(",".join(fields).encode(errors="replace"))
    if (argument := _ARGUMENT.search(query)) and argument[1]:
        return _decode(unquote_to_bytes(argument[1].replace("+", " ").encode(errors="replace")))
    return None


def _decode(field: bytes) -> Cmcd:
    if len(field) > MAX_BYTES:
        raise CmcdError(f"over the limit of {MAX_BYTES} bytes")
    members = (member.strip() for member in _MEMBER.findall(field))
    values = dict(_parse(member) for member in members if member.partition(b"=")[0] in _KEYS)
    # A player that leaves out the object's type, and gives its bit rate, is taken to fetch video.
    object_type = str(values.get("ot", "av" if "br" in values else "o"))

    def number(key: str, join: Callable[[Iterable[float]], float] = sum) -> float | None:
        numbers = _numbers(values.get(key), object_type)
        return join(numbers) if numbers else None

    duration_ms, buffer_ms, speed = number("d"), number("bl", min), number("pr")
    return Cmcd(
        session_id=str(values.get("sid", ""))[:_MAX_SESSION_ID],
        media=_OBJECT_TYPES.get(object_type, Media.OTHER),
        # An HLS playlist may give only the rate of all tracks together, which is `ab` and `tab`.
        kbps=number("br") or number("ab") or None,
        top_kbps=number("tb") or number("tab") or None,
        duration_s=duration_ms / 1000 if duration_ms else None,
        buffer_s=None if buffer_ms is None else buffer_ms / 1000,
        was_starved=values.get("bs") is True,
        speed=0.0 if str(values.get("sta")) == "a" else 1.0 if speed is None else speed,
    )


# Parsing is slow, and a player's members seldom change, so each is parsed once. Chosen:
# room for the session ids of thousands of players.
@lru_cache(maxsize=4096)
def _parse(member: bytes) -> tuple[str, Any]:
    if len(member) > _MAX_MEMBER_BYTES:
        raise CmcdError(f"a value is over the limit of {_MAX_MEMBER_BYTES} bytes")
    try:
        parsed: Any = http_sf.parse(member, tltype="dictionary")
        ((key, (value, _)),) = parsed.items()
    except ValueError as error:
        raise CmcdError(str(error)) from None
    return key, value


def _numbers(value: object, object_type: str) -> list[float]:
    """Return a key's numbers that are about this type of object, and are not negative."""
    items = value if isinstance(value, list) else [(value, {})]
    return [
        float(item)
        for item, tags in items
        if type(item) in (int, Decimal)
        and item >= 0
        and (object_type in tags or object_type == "av" or not tags)
    ]
