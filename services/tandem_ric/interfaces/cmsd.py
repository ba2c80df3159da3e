"""Common Media Server Data (CTA-5006): the highest bit rate that a server suggests to a player.

`CMSD-Dynamic` is a list with a member for each server on the way, and the nearest comes last.
"""

import math
from collections.abc import Sequence
from typing import Any

import http_sf

HEADER = "CMSD-Dynamic"
# dash.js keeps the last `mb` until it gets another, so only a high one lifts a cap. Chosen: above
# any video's bit rate, and within 32 bits when a player turns it into bit/s.
NO_CAP_KBPS = 2_000_000
_SERVER = '"tandem"'


def dynamic_field(max_kbps: float, upstream: Sequence[str] = ()) -> str:
    """Return `CMSD-Dynamic` with this gateway's member after those of the `upstream` fields.

    Players read only the last `mb`, so a lower one from upstream is repeated in it. Upstream
    fields that are malformed are dropped, since a player would then discard the whole header.

    Args:
        max_kbps: For video and audio together; inf for no cap.
    """
    members = _members(upstream)
    theirs = [mb for _, keys in members if type(mb := keys.get("mb")) is int and mb > 0]
    # Players take 0 for no cap.
    own = f"{_SERVER};mb={max(math.ceil(min(max_kbps, NO_CAP_KBPS, *theirs)), 1)}"
    return f"{http_sf.ser(members)}, {own}" if members else own


def _members(fields: Sequence[str]) -> Any:
    try:
        return http_sf.parse(",".join(fields).encode(), tltype="list") if fields else []
    except ValueError:
        return []
