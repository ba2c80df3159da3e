"""The published data sets, and the generator beside the one that it was fitted to."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

from tandem_ric.traces import Trace, TraceSet, load_traces, synthetic_traces
from tandem_ric.traces.profiles import CQI_BANDS

LAGS_S = (1, 10, 60)


@pytest.mark.parametrize(
    ("name", "files", "rows", "mean_dl_kbps"),
    [
        ("raca-5g.zip", 62, 141_336, 11_285.7),
        ("commag", 1, 16_207, 228.2),
        ("tractor", 21, 97_486, 691.0),
    ],
)
def test_counts_and_means_as_logged(
    real_data: Path, name: str, files: int, rows: int, mean_dl_kbps: float
) -> None:
    trace_set = load_traces(real_data / name)

    assert (trace_set.files, trace_set.logged.rows) == (files, rows)
    assert trace_set.logged.mean_dl_kbps == pytest.approx(mean_dl_kbps, abs=0.05)


def test_commag_classes_are_recognised(real_data: Path) -> None:
    traces = load_traces(real_data / "commag").traces

    labels = {trace.name[-2:]: trace.application for trace in traces if trace.application}
    # UE 10 is in the MTC slice too, but received next to nothing.
    assert labels == dict.fromkeys(["04", "07"], "mtc") | dict.fromkeys(
        ["02", "05", "08", "11"], "urllc"
    )


def test_tractor_ues_get_no_label(real_data: Path) -> None:
    assert {trace.application for trace in load_traces(real_data / "tractor").traces} == {None}


@pytest.mark.parametrize("name", ["raca-5g.zip", "commag", "tractor"])
def test_no_log_is_skipped(real_data: Path, name: str) -> None:
    skipped = [file.name for file in load_traces(real_data / name).skipped]

    assert [file for file in skipped if file.endswith(".csv") and "__MACOSX" not in file] == []


def test_scope_uplink_is_never_missing(real_data: Path) -> None:
    assert load_traces(real_data / "commag").logged.missing_ul == 0


@pytest.fixture(scope="module")
def raca_as_logged(real_data: Path, tmp_path_factory: pytest.TempPathFactory) -> TraceSet:
    """The Raca set with its ping pauses, which the reader cannot find without their column."""
    copy = tmp_path_factory.mktemp("raca") / "raca.zip"
    with zipfile.ZipFile(real_data / "raca-5g.zip") as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"PINGLOSS", b"other"))
    return load_traces(copy)


def test_filling_pauses_changes_only_downloads(real_data: Path, raca_as_logged: TraceSet) -> None:
    filled = load_traces(real_data / "raca-5g.zip")

    for before, after in zip(raca_as_logged.traces, filled.traces, strict=True):
        if before.application == "download":
            assert np.mean(after.kbps[0] < 100) < np.mean(before.kbps[0] < 100)
            assert 1 < after.kbps[0].mean() / before.kbps[0].mean() < 1.2
        else:
            np.testing.assert_array_equal(after.kbps, before.kbps)


@pytest.mark.parametrize("application", ["video", "download"])
def test_generator_resembles_the_raca_set(raca_as_logged: TraceSet, application: str) -> None:
    """With -s, this prints the figures in docs/traces.md."""
    real, *seeds = (
        statistics([trace for trace in trace_set.traces if trace.application == application])
        for trace_set in (raca_as_logged, *map(synthetic_traces, range(10)))
    )

    for name, measured in real.items():
        generated = np.mean([figures[name] for figures in seeds])
        print(f"{application:9}{name:28}{measured:10.2f}{generated:10.2f}")
        if "correlation" in name:
            # Video's measured uplink recurs every minute, which the generator does not model.
            tolerance = 0.25 if application == "video" and name.startswith("UL") else 0.1
            assert generated == pytest.approx(measured, abs=tolerance), name
        else:
            assert generated == pytest.approx(measured, rel=0.1), name


def statistics(traces: Sequence[Trace]) -> dict[str, float]:
    dl, ul = np.concatenate([trace.kbps for trace in traces], axis=1)
    cqi = np.concatenate([trace.cqi for trace in traces])
    figures = {}
    for row, (name, kbps) in enumerate((("DL", dl), ("UL", ul))):
        figures[f"{name} mean"] = kbps.mean()
        figures[f"{name} median"] = np.median(kbps)
        figures[f"{name} deviation over mean"] = kbps.std() / kbps.mean()
        figures[f"{name} idle share"] = np.mean(kbps == 0)
        figures |= autocorrelations(name, [trace.kbps[row] for trace in traces])
    figures["DL with UL correlation"] = np.corrcoef(dl, ul)[0, 1]
    figures["CQI mean"] = cqi.mean()
    figures["CQI deviation"] = cqi.std()
    figures |= autocorrelations("CQI", [trace.cqi.astype(float) for trace in traces])
    for low, high in CQI_BANDS:
        band = (cqi >= low) & (cqi <= high)
        figures[f"CQI {low}-{high} share"] = band.mean()
        figures[f"CQI {low}-{high} DL mean"] = dl[band].mean()
        figures[f"CQI {low}-{high} UL mean"] = ul[band].mean()
    return figures


def autocorrelations(name: str, series: Sequence[NDArray[np.float64]]) -> dict[str, float]:
    """Correlate values some seconds apart, over the pairs of all series together."""
    return {
        f"{name} autocorrelation {lag} s": np.corrcoef(
            np.concatenate([values[:-lag] for values in series]),
            np.concatenate([values[lag:] for values in series]),
        )[0, 1]
        for lag in LAGS_S
    }
