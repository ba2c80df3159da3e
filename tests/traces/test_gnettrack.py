"""G-NetTrack's pauses for pings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tandem_ric.traces.gnettrack import fill_pauses, ping_pauses


@pytest.mark.parametrize(
    ("rates", "pings", "replayed"),
    [
        ([100, 0, 0, 0, 500], [2], [100, 200, 300, 400, 500]),
        ([100, 50, 0, 70, 100], [2], [100, 50, 60, 70, 100]),
        ([100, 0, 100, 100, 0, 100], [4], [100, 0, 100, 100, 100, 100]),
        ([0, 0, 100, 100, 0, 0], [0, 5], [100] * 6),
        ([100, 0, 0, 100], [], [100, 0, 0, 100]),
        ([100, 0, 0, 100], [0, 1, 2], [100, 0, 0, 100]),
    ],
    ids=["both sides", "busy sides", "idle elsewhere", "at the ends", "no pings", "mostly pings"],
)
def test_only_pings_and_idle_rows_beside_them_are_filled(load, rates, pings, replayed):
    rows = (f"{i},{kbps},{'0.0' if i in pings else '-'}\n" for i, kbps in enumerate(rates))

    (trace,) = load("Timestamp,DL_bitrate,PINGLOSS\n" + "".join(rows)).traces

    assert trace.kbps[0].tolist() == replayed


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1000), st.booleans()), min_size=1, max_size=20))
def test_filled_rates_lie_among_the_untouched_ones(rows):
    kbps = np.array([[rate for rate, _ in rows]] * 2, dtype=float)
    paused = ping_pauses(kbps[0], np.array([pinged for _, pinged in rows]))

    filled = fill_pauses(kbps, paused)

    np.testing.assert_array_equal(filled[:, ~paused], kbps[:, ~paused])
    assert (filled.min(), filled.max()) == (kbps[0, ~paused].min(), kbps[0, ~paused].max())
