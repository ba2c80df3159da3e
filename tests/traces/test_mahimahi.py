"""Mahimahi's traces."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tandem_ric.errors import InputError
from tandem_ric.traces import load_traces


@pytest.mark.parametrize("name", ["12mbps", "12mbps.trace", "12mbps.txt", "12mbps.down"])
def test_one_packet_a_millisecond_is_12_mbit_per_s(load, name):
    (trace,) = load({name: "1\n"}).traces

    assert (trace.name, trace.application) == (name, "download")
    assert trace.kbps.tolist() == [[12_000], [0]]


def test_outage_is_kept_and_the_shorter_direction_repeats(load):
    trace_set = load({"a.down": "50\n100\n2000\n", "a.up": "200\n"})

    # One packet in a step of 100 ms is 120 kbit/s.
    assert trace_set.traces[0].kbps.tolist() == [[240, *[0] * 18, 120], [0, 120] * 10]
    assert any("shorter direction repeats" in sentence for sentence in trace_set.assumptions)


def test_cut_off_last_line_is_dropped(load):
    trace_set = load({"a.down": "100\n200\n3"})

    assert (trace_set.traces[0].duration_s, trace_set.logged.cut_off_lines) == (0.2, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5\n\n3\n", "line 3: 3 is less than"),
        ("5\n6.5\n", "line 2: '6.5' is not a time"),
        ("0\n0\n", "line 2: the last time is 0"),
        ("1710000000000\n", "line 1: .* from the trace's start"),
        ("#!/bin/sh\n", "first line is not"),
        ("", "empty"),
    ],
)
def test_bad_trace_is_explained(load, text, message):
    with pytest.raises(InputError, match=rf"a\.down.*{message}"):
        load({"a.down": text})


def test_lists_of_numbers_among_tables_are_skipped(load):
    trace_set = load({"log.csv": "time,dl_kbps\n0,1\n", "VERSION": "3\n", "cqi.txt": "9\n7\n"})

    assert [file.name for file in trace_set.skipped] == ["VERSION", "cqi.txt"]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 5000), min_size=1, max_size=40).filter(any))
def test_every_packet_is_replayed_once_a_period(tmp_path_factory, times_ms):
    path = tmp_path_factory.getbasetemp() / "any.down"
    path.write_text("".join(f"{time_ms}\n" for time_ms in sorted(times_ms)))

    (trace,) = load_traces(path).traces

    assert trace.kbps[0].mean() == pytest.approx(12_000 * len(times_ms) / max(times_ms))
    assert trace.duration_s == pytest.approx(max(times_ms) / 1000, abs=0.05)
