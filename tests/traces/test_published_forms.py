"""Logs with invented numbers in the forms of public ones, through `inspect` and `simulate`."""

import json
from pathlib import Path
from typing import Any

import pytest
from typer.testing import CliRunner

from tandem_ric.cli.main import app

LOGS = Path(__file__).parents[1] / "fixtures" / "traces"


def run(*arguments: object) -> Any:
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def inspect(name: str, *columns: str) -> Any:
    return run("traces", "inspect", LOGS / name, *(f"--column={column}" for column in columns))


def replay(name: str, *columns: str) -> Any:
    """Return the DL and UL rates of one UE that replays the log in a cell with room to spare."""
    options = ["--signals=off", "--ticks=1200", *(f"--column={column}" for column in columns)]
    ue = run("simulate", LOGS / "one-ue.toml", "--traces", LOGS / name, *options)["slices"][0]
    return pytest.approx((ue["dl_kbps"], ue["ul_kbps"]), rel=1e-3)


def figures(summary: Any, *keys: str) -> Any:
    return pytest.approx(tuple(summary[key] for key in keys), rel=1e-4)


def says(summary: Any, words: str) -> bool:
    return any(words in sentence for sentence in summary["assumptions"])


def test_ping_pauses_are_not_replayed_but_count_in_the_logged_mean() -> None:
    summary = inspect("raca")

    assert replay("raca") == (12_000, 100)
    assert summary["mean_dl_kbps"] == pytest.approx(9600.4)
    assert says(summary, "pings were filled from the rates around them, in 8 rows")


def test_intact_and_rounded_scope_logs_are_read_together() -> None:
    summary = inspect("tractor")

    assert figures(summary, "traces", "rows", "duration_s", "mean_dl_kbps") == (4, 96, 24, 556)
    assert says(summary, "250 ms apart in 3 traces")


def test_scope_log_with_one_rounded_stamp() -> None:
    summary = inspect("tractor/Trial1/urll_clean.csv")

    assert figures(summary, "duration_s", "mean_dl_kbps") == (6, 200)


def test_scope_log_whose_rounded_stamp_changes_once() -> None:
    assert inspect("tractor/Trial1/silent_clean.csv")["duration_s"] == 6


def test_lowest_scope_uplink_rate_is_traffic() -> None:
    summary = inspect("scope-uplink-floor.csv")

    assert (summary["missing"]["ul"], summary["mean_ul_kbps"]) == (0, pytest.approx(27.6))
    assert replay("scope-uplink-floor.csv") == (1000, 27.6)
    assert says(summary, "up to 100 kbit/s as 100, which is kept in 10 rows")


def test_coloran_tree_gives_each_ue_once_with_its_class() -> None:
    summary = inspect("coloran")

    assert (summary["traces"], len(summary["skipped"])) == (3, 4)
    assert figures(summary["applications"]["mtc"], "traces", "mean_dl_kbps") == (1, 62.53)
    assert figures(summary["applications"]["urllc"], "traces", "mean_dl_kbps") == (1, 125.3)
    assert says(summary, "slice id for 2 traces")


@pytest.mark.parametrize("columns", [(), ("dl_bps=dl_brate",)])
def test_srsue_carriers_are_added_up(columns: tuple[str, ...]) -> None:
    summary = inspect("srsue-two-carriers.csv", *columns)

    assert figures(summary, "duration_s", "mean_dl_kbps") == (15, 8000)
    assert summary["irregular"]["cut_off_lines"] == 0
    assert replay("srsue-two-carriers.csv", *columns) == (8000, 400)
    assert says(summary, "No CQI is logged, so 11 is assumed")


def test_stamps_may_end_in_a_zone_name() -> None:
    summary = inspect("zone-name.csv", "dl_mbps=downlink_mbps")

    assert figures(summary, "duration_s", "mean_dl_kbps") == (24, 100_000)


def test_columns_may_be_mapped_by_position() -> None:
    summary = inspect("no-header.txt", "time_s=1", "dl_mbps=2")

    assert figures(summary, "rows", "duration_s", "mean_dl_kbps") == (24, 24, 20_000)


def test_mahimahi_pair_is_one_trace() -> None:
    summary = inspect("mahimahi")

    assert figures(summary, "files", "traces", "duration_s") == (2, 1, 4)
    assert replay("mahimahi") == (144, 36)
    assert says(summary, "a UE that always has data")


def test_mahimahi_file_on_its_own_is_one_direction() -> None:
    assert replay("mahimahi/walk.down") == (144, 0)
    assert replay("mahimahi/walk.up") == (0, 36)
    assert inspect("mahimahi/walk.up")["mean_dl_kbps"] is None
