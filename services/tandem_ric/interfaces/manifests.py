"""The range of bit rates in a DASH manifest (ISO/IEC 23009-1) or an HLS playlist (RFC 8216)."""

import re
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

_SUFFIXES = (".mpd", ".m3u8")
_MEDIA_TYPES = ("dash+xml", "mpegurl")
_VARIANT = re.compile(rb"^#EXT-X-STREAM-INF:(?:.*,)? *BANDWIDTH=([0-9]{1,12})", re.MULTILINE)
# DASH-IF's mark on an adaptation set that is only for fast forward and rewind.
_TRICK_MODE = "{*}EssentialProperty[@schemeIdUri='http://dashif.org/guidelines/trickmode']"


class Ladder(NamedTuple):
    """The bit rates of a video's lowest and highest rungs, each with its sound, in kbit/s."""

    lowest_kbps: float
    top_kbps: float


def is_manifest(path: str, content_type: str = "") -> bool:
    return path.endswith(_SUFFIXES) or any(kind in content_type.lower() for kind in _MEDIA_TYPES)


def read_ladder(manifest: bytes) -> Ladder | None:
    """Return a manifest's ladder, or None if it lists no video or cannot be read."""
    if rates := [int(rate) / 1000 for rate in _VARIANT.findall(manifest) if int(rate)]:
        return Ladder(min(rates), max(rates))
    try:
        return _dash_ladder(ElementTree.fromstring(manifest))
    except ElementTree.ParseError, LookupError, ValueError:
        return None


def _dash_ladder(mpd: ElementTree.Element) -> Ladder | None:
    video_kbps: defaultdict[str, list[float]] = defaultdict(list)
    audio_kbps = 0.0
    for adaptation_set in mpd.iterfind("{*}Period/{*}AdaptationSet"):
        if adaptation_set.find(_TRICK_MODE) is not None:
            continue
        for representation in adaptation_set.iterfind("{*}Representation"):
            fields = adaptation_set.attrib | representation.attrib
            kind = fields.get("contentType") or fields.get("mimeType", "")
            kbps = int(fields["bandwidth"][:12]) / 1000
            if kind.startswith("video") and kbps > 0:
                video_kbps[fields.get("codecs", "").partition(".")[0]].append(kbps)
            elif kind.startswith("audio"):
                audio_kbps = max(audio_kbps, kbps)
    if not video_kbps:
        return None
    # A player keeps to one codec, and the lowest rung must be one that it has, whichever that is.
    lowest, top = max(map(min, video_kbps.values())), max(map(max, video_kbps.values()))
    return Ladder(lowest + audio_kbps, top + audio_kbps)
