"""The manifests of the video's first segments, for DASH (ISO/IEC 23009-1) and HLS (RFC 8216)."""

from tandem_ric.core.radio.ladder import RUNG_KBPS
from tandem_ric.core.radio.traffic.video import SEGMENT_S
from tandem_ric.demo.video import (
    AUDIO_CODEC,
    AUDIO_HZ,
    AUDIO_KBPS,
    AUDIO_TRACK,
    FRAME_SIZES,
    FRAMES_PER_S,
    VIDEO_CODEC,
)

_RUNGS = tuple(enumerate(zip(RUNG_KBPS, FRAME_SIZES, strict=True)))


def mpd(num_segments: int) -> str:
    """Return the DASH manifest."""
    template = (
        f'<SegmentTemplate duration="{SEGMENT_S}" startNumber="1" '
        'initialization="$RepresentationID$/0.mp4" media="$RepresentationID$/$Number$.mp4"/>'
    )
    rungs = "".join(
        f'<Representation id="{rung}" bandwidth="{1000 * kbps:.0f}" width="{w}" height="{h}"/>'
        for rung, (kbps, (w, h)) in _RUNGS
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-live:2011"
  type="static" minBufferTime="PT{SEGMENT_S}S"
  mediaPresentationDuration="PT{num_segments * SEGMENT_S}S">
<Period>
<AdaptationSet contentType="video" mimeType="video/mp4" codecs="{VIDEO_CODEC}"
  frameRate="{FRAMES_PER_S}" segmentAlignment="true" startWithSAP="1">
{template}{rungs}
</AdaptationSet>
<AdaptationSet contentType="audio" mimeType="audio/mp4" codecs="{AUDIO_CODEC}"
  audioSamplingRate="{AUDIO_HZ}">
{template}<Representation id="{AUDIO_TRACK}" bandwidth="{1000 * AUDIO_KBPS}"/>
</AdaptationSet>
</Period>
</MPD>
"""


def multivariant_playlist() -> str:
    """Return the HLS playlist that names each track's media playlist."""
    variants = "".join(
        f"#EXT-X-STREAM-INF:BANDWIDTH={1000 * (kbps + AUDIO_KBPS):.0f},RESOLUTION={w}x{h},"
        f'CODECS="{VIDEO_CODEC},{AUDIO_CODEC}",AUDIO="sound"\n{rung}/media.m3u8\n'
        for rung, (kbps, (w, h)) in _RUNGS
    )
    return f"""#EXTM3U
#EXT-X-INDEPENDENT-SEGMENTS
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="sound",NAME="silence",DEFAULT=YES,URI="{AUDIO_TRACK}/media.m3u8"
{variants}"""


def media_playlist(num_segments: int) -> str:
    """Return the HLS playlist of any one track."""
    segments = "".join(f"#EXTINF:{SEGMENT_S},\n{n + 1}.mp4\n" for n in range(num_segments))
    return f"""#EXTM3U
#EXT-X-VERSION:6
#EXT-X-TARGETDURATION:{SEGMENT_S}
#EXT-X-PLAYLIST-TYPE:VOD
#EXT-X-MAP:URI="0.mp4"
{segments}#EXT-X-ENDLIST
"""
