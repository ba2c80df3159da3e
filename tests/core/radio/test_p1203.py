"""The video score beside figures from itu-p1203 1.12.0, the standard's reference implementation.

They are its mode 0 results for a minute of H.264 at 30 frames/s with AAC-LC at 128 kbit/s, on a
PC's 1080p screen.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.core.radio import qoe
from tandem_ric.core.radio.ladder import RUNG_MOS
from tandem_ric.core.radio.p1203 import CLIP_S, clip_mos

# Stalls, as their lengths by position in seconds, and O.46 at each rung.
STALLED = [
    ({}, [1.97, 2.80, 3.99, 4.58, 4.64, 4.83, 4.84]),
    ({0: 2}, [1.89, 2.64, 3.73, 4.26, 4.31, 4.49, 4.50]),
    ({28: 1}, [1.89, 2.66, 3.75, 4.28, 4.33, 4.51, 4.52]),
    ({20: 3, 40: 3}, [1.80, 2.47, 3.24, 3.73, 3.78, 3.90, 3.90]),
    ({8: 4, 20: 4, 32: 4, 44: 4, 56: 4}, [1.55, 2.02, 2.55, 2.85, 2.87, 2.94, 2.94]),
    ({48: 15}, [1.83, 2.52, 3.39, 3.89, 3.94, 4.07, 4.08]),
]
# The rung of each segment of 4 s, and O.46.
SWITCHED = [
    ([1, 3] + [6] * 13, 4.63),
    ([6] * 10 + [1] * 5, 3.27),
    ([6] * 5 + [0] * 5 + [6] * 5, 3.20),
    ([6, 2] * 7 + [6], 3.22),
    ([4, 4, 2, 2] * 3 + [4, 4, 2], 4.22),
]


def score(rungs, stalls=()):
    stall_s = np.zeros(CLIP_S)
    stall_s[list(stalls)] = list(dict(stalls).values())
    return clip_mos(np.array(RUNG_MOS)[rungs].repeat(CLIP_S // len(rungs)), stall_s)


def test_each_rungs_video_quality_is_the_references():
    reference = [1.105, 1.953, 3.082, 3.711, 3.779, 4.323, 4.392]

    np.testing.assert_allclose(RUNG_MOS, reference, atol=0.002)


@pytest.mark.parametrize(("stalls", "reference"), STALLED)
def test_the_score_is_near_the_references_over_the_ladder(stalls, reference):
    ours = [score([rung], stalls) for rung in range(len(RUNG_MOS))]

    assert np.abs(np.subtract(ours, reference)).mean() < 0.15


@pytest.mark.parametrize(("rungs", "reference"), SWITCHED)
def test_changes_of_rung_cost_what_they_do_in_the_reference(rungs, reference):
    assert score(rungs) == pytest.approx(reference, abs=0.25)


@given(
    st.lists(st.integers(0, 6), min_size=15, max_size=15), st.integers(0, 59), st.floats(0.1, 99)
)
def test_a_stall_never_raises_the_score_which_stays_on_the_scale(rungs, position_s, length_s):
    assert 1 <= score(rungs, {position_s: length_s}) <= score(rungs) <= 5


def test_replayed_video_at_a_quarter_of_its_rate_is_scored_at_540p():
    np.testing.assert_allclose(qoe.video_mos(np.array([0.25]), np.zeros(1)), 3.09, atol=0.01)
