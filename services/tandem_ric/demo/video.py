"""The demo's video: a test pattern in fragmented MP4, with a track for each rung and one of sound.

Pictures are small, so that a browser can decode dozens at once. Each segment is then padded to its
rung's size, so the network carries the ladder's bit rates.
"""

import hashlib
import math
import struct
from pathlib import Path

from tandem_ric.core.radio.ladder import RUNG_KBPS
from tandem_ric.core.radio.traffic.sessions import Source
from tandem_ric.core.radio.traffic.video import SEGMENT_S
from tandem_ric.demo.cache import cached_folder, run_program
from tandem_ric.scenario.sessions import RULES

NUM_SEGMENTS = math.ceil(RULES[Source.PLAYER].longest_s / SEGMENT_S)
# Chosen as cheap to decode, at 16:9. They all differ, so a picture's height tells its rung.
FRAME_SIZES = ((32, 18), (64, 36), (96, 54), (128, 72), (160, 90), (192, 108), (256, 144))
FRAMES_PER_S = 5
# dash.js 5.3 ignores CMSD's `mb` in a stream with no sound, so there is a track of silence. Its
# rates are chosen as the least that AAC encoders take.
AUDIO_KBPS, AUDIO_HZ = 8, 8000
# Tracks are numbered by rung, and the sound comes last.
AUDIO_TRACK = len(RUNG_KBPS)
# RFC 6381's names for H.264 Constrained Baseline at level 3, and for AAC-LC.
VIDEO_CODEC, AUDIO_CODEC = "avc1.42c01e", "mp4a.40.2"


def _ffmpeg_command() -> list[str]:
    width, height = FRAME_SIZES[-1]
    inputs = (
        f"-f lavfi -i testsrc2=size={width}x{height}:rate={FRAMES_PER_S} "
        f"-f lavfi -i anullsrc=sample_rate={AUDIO_HZ}:channel_layout=mono"
    )
    rungs = " ".join(f"-map 0 -s:v:{rung} {w}x{h}" for rung, (w, h) in enumerate(FRAME_SIZES))
    # When it abandons a request, dash.js may append a segment after another rung's initialization
    # segment. `dump_extra` repeats the parameter sets in each, so that it is decoded all the same.
    codecs = (
        "-c:v libx264 -preset veryfast -profile:v baseline -level 3.0 -pix_fmt yuv420p "
        f"-bsf:v dump_extra -g {SEGMENT_S * FRAMES_PER_S} -sc_threshold 0 "
        f"-c:a aac -b:a {AUDIO_KBPS}k"
    )
    output = (
        f"-t {NUM_SEGMENTS * SEGMENT_S} -f dash -seg_duration {SEGMENT_S} -use_timeline 0 "
        "-init_seg_name $RepresentationID$-0.mp4 -media_seg_name $RepresentationID$-$Number$.mp4 "
        "unused.mpd"
    )
    return f"ffmpeg -loglevel error {inputs} {rungs} -map 1 {codecs} {output}".split()


class Video:
    """The video's segments, which ffmpeg generates if they are not in the cache."""

    def __init__(self) -> None:
        command = _ffmpeg_command()
        version = hashlib.sha256(" ".join(command).encode()).hexdigest()[:12]
        self._folder: Path = cached_folder(
            f"video-{version}", lambda folder: run_program(command, folder, "generate its video")
        )

    def segment(self, track: int, number: int) -> bytes:
        """Return a track's media segment 1 to `NUM_SEGMENTS`, or its initialization segment 0."""
        coded = (self._folder / f"{track}-{number}.mp4").read_bytes()
        if number == 0:
            return coded
        size = round((*RUNG_KBPS, AUDIO_KBPS)[track] * SEGMENT_S * 1000 / 8)
        # Players skip a `free` box (ISO/IEC 14496-12, 8.1.2), whose length counts its own header.
        return (coded + struct.pack(">I4s", size - len(coded), b"free")).ljust(size, b"\0")
