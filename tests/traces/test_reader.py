"""What each format's columns and values mean."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tandem_ric.errors import InputError
from tandem_ric.traces import TraceSet, load_traces
from tandem_ric.traces.applications import application_from_traffic
from tandem_ric.traces.grid import DEFAULT_CQI, MAX_HELD_STEPS

SCOPE_HEADER = "Timestamp,IMSI,tx_brate downlink [Mbps],dl_cqi,rx_brate uplink [Mbps]\n"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def read(folder: Path, text: str, **columns: str) -> TraceSet:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "log.csv").write_text(text)
    return load_traces(folder / "log.csv", columns)


def test_irregular_stamps_are_sorted_averaged_held_or_cut(tmp_path: Path) -> None:
    # 1 is out of order, 2 is repeated, 4 is absent, and an hour passes after 5.
    trace_set = read(tmp_path, "time,dl_kbps\n0,1\n2,2\n1,9\n2,4\n3,5\n5,6\n3605,7\n")

    assert trace_set.traces[0].kbps[0].tolist() == [1, 9, 3, 5, 5, 6, 7]
    logged = trace_set.logged
    assert (logged.repeated_stamps, logged.unordered_stamps, logged.long_gaps) == (1, 1, 1)
    assert logged.mean_dl_kbps == pytest.approx(34 / 7)


def test_missing_cqi_holds_and_missing_rate_is_no_traffic(tmp_path: Path) -> None:
    trace_set = read(tmp_path, "time,dl_kbps,cqi\n0,6,-\n1,-,9\n2,2,\n3,1,0\n")

    assert trace_set.traces[0].cqi.tolist() == [9, 9, 9, 1]
    assert trace_set.traces[0].kbps.tolist() == [[6, 0, 2, 1], [0, 0, 0, 0]]
    assert (trace_set.logged.mean_dl_kbps, trace_set.logged.mean_ul_kbps) == (3, None)


def test_plain_format_has_a_trace_for_each_ue(tmp_path: Path) -> None:
    text = (
        "time_ms,ue,dl_mbps,application,slice\n"
        "0,b,1,Video,gold\n0,a,2,,\n100,b,3,video,gold\n100,a,4,,\n"
    )

    a, b = read(tmp_path, text).traces

    assert (a.name, a.application, a.slice_name) == ("log.csv#a", None, None)
    assert (b.name, b.application, b.slice_name, b.step_ms) == ("log.csv#b", "video", "gold", 100)
    assert b.kbps[0].tolist() == [1000, 3000]


def test_mapping_reads_other_headers_and_units(tmp_path: Path) -> None:
    text = "When,Rate (bit/s),dl_kbps\n0,8000,1\n500,16000,1\n"

    (trace,) = read(tmp_path, text, time_ms="when", dl_bps="Rate (bit/s)").traces

    assert (trace.step_ms, trace.kbps[0].tolist()) == (500, [8, 16])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"dl_kpbs": "Rate"}, "did you mean 'dl_kbps'"),
        ({"dl_kbps": "Speed"}, "no column 'Speed' .* among: time, Rate"),
        ({"dl_kbps": "Rate", "dl_mbps": "Rate"}, "same quantity"),
        ({"dl_kbps": ""}, "not a header"),
    ],
)
def test_bad_mapping_is_explained(tmp_path: Path, columns: dict[str, str], message: str) -> None:
    with pytest.raises(InputError, match=message):
        read(tmp_path, "time,Rate\n0,1\n", **columns)


@pytest.mark.parametrize(
    ("folder", "application"),
    [
        ("Netflix/Static", "video"),
        ("Download/Amazon_Prime", "video"),
        ("Download", "download"),
        ("Downloads", None),
    ],
)
def test_innermost_folder_names_the_application(
    tmp_path: Path, folder: str, application: str | None
) -> None:
    text = "Timestamp,DL_bitrate\n2021.01.01_10.00.00,5\n"

    assert read(tmp_path / folder, text).traces[0].application == application


def test_gnettrack_with_other_columns_and_no_usable_cqi(tmp_path: Path) -> None:
    text = (
        "Timestamp,NetworkTech,Level,Qual,CQI,DL_bitrate,UL_bitrate,EVENT\n"
        '"2021.01.01_10.00.00\n",4G,-90,-11,2147483647,12.5,0.5,PERIODIC\n'
        '"2021.01.01_10.00.01\n",4G,-91,-12,-,7.25,1.5,PERIODIC\n'
    )

    (trace,) = read(tmp_path, text).traces

    assert trace.kbps.tolist() == [[12.5, 7.25], [0.5, 1.5]]
    assert trace.cqi.tolist() == [DEFAULT_CQI] * 2


def test_scope_floor_means_a_missing_cqi_but_some_uplink(tmp_path: Path) -> None:
    rows = "1700000000000,7,0.1,12,0.3\n1700000000250,7,0.1,0.1,0.1\n"

    trace_set = read(tmp_path, SCOPE_HEADER + rows)

    assert trace_set.traces[0].kbps.tolist() == [[100, 100], [300, 100]]
    assert trace_set.traces[0].cqi.tolist() == [12, 12]
    assert (trace_set.logged.missing_ul, trace_set.logged.missing_cqi) == (0, 1)


@pytest.mark.parametrize(
    ("packets_per_s", "packet_bytes", "application"),
    [(10, 160, "urllc"), (30, 160, "mtc"), (800, 160, None), (1, 1500, None), (5, 1000, None)],
)
def test_poisson_sources_are_told_by_packet_size_and_rate(
    packets_per_s: float, packet_bytes: int, application: str | None
) -> None:
    row_bytes = np.random.default_rng(0).poisson(packets_per_s / 4, 1000) * packet_bytes

    assert application_from_traffic(row_bytes * 8 / 250, 250) == application


def test_constant_or_mostly_idle_traffic_at_the_urllc_rate_has_no_label() -> None:
    assert application_from_traffic(np.full(1000, 13.0), 250) is None
    assert application_from_traffic(np.tile([130.0] + [0.0] * 9, 100), 250) is None


@seeded
@given(
    st.lists(
        st.tuples(st.integers(0, 10**7), st.integers(0, 10**6), st.none() | st.integers(0, 15)),
        min_size=1,
        max_size=30,
        unique_by=lambda row: row[0],
    )
)
def test_any_rows_give_a_bounded_valid_grid(
    tmp_path_factory: pytest.TempPathFactory, rows: list[tuple[int, int, int | None]]
) -> None:
    text = "time_ms,dl_kbps,cqi\n" + "".join(f"{t},{dl},{cqi}\n" for t, dl, cqi in rows)

    (trace,) = read(tmp_path_factory.getbasetemp() / "any-rows", text).traces

    rates = [dl for _, dl, _ in rows]
    assert trace.kbps.shape == (2, trace.cqi.size)
    assert trace.cqi.size <= MAX_HELD_STEPS * len(rows)
    assert min(rates) <= trace.kbps[0].min() <= trace.kbps[0].max() <= max(rates)
    assert 1 <= trace.cqi.min() <= trace.cqi.max() <= 15


@seeded
@given(st.text(alphabet='0123456789,,,;.-e"\n\n\r\t\x00 x', max_size=40))
def test_any_text_is_read_or_refused_by_name(
    tmp_path_factory: pytest.TempPathFactory, body: str
) -> None:
    try:
        trace_set = read(tmp_path_factory.getbasetemp() / "any-text", "time,dl_kbps\n0,1\n" + body)
    except InputError as error:
        refusal = str(error)
    else:
        assert np.isfinite(trace_set.traces[0].kbps).all()
        return
    assert "log.csv" in refusal
