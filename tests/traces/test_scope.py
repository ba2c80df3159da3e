"""SCOPE logs that a spreadsheet rounded, and the classes of the Colosseum data sets."""

from pathlib import Path

import pytest

from tandem_ric.errors import InputError

HEADER = "Timestamp,num_ues,IMSI,RNTI,tx_brate downlink [Mbps]\n"
EXACT = [str(1710000000123 + 250 * row) for row in range(8)]
ROUNDED = ["1.71E+12"] * 8
COLORAN = Path(__file__).parents[1] / "fixtures" / "traces" / "coloran"


def rows(stamps, rnti=70, mbps=1, num_ues=2, imsi="1.01E+12"):
    return [f"{stamp},{num_ues},{imsi},{rnti},{mbps}\n" for stamp in stamps]


@pytest.mark.parametrize(
    "stamps",
    [ROUNDED, ["1710000000000"] * 8, ['"1,71E+12"'] * 8, ROUNDED[:3] + EXACT[3:]],
    ids=["exponent", "saved again", "decimal comma", "appended to"],
)
def test_rows_with_rounded_stamps_keep_their_order(load, stamps):
    lines = (rows([stamp], mbps=row)[0] for row, stamp in enumerate(stamps))

    (trace,) = load(HEADER + "".join(lines)).traces

    assert (trace.step_ms, trace.kbps[0].tolist()) == (250, list(range(0, 8000, 1000)))


def test_exact_stamps_in_exponent_form_keep_their_spacing(load):
    stamps = [f"{1710000000000 + 500 * row:.12E}" for row in (0, 0, 1, 2, 3)]

    assert load(HEADER + "".join(rows(stamps, imsi="7"))).traces[0].step_ms == 500


@pytest.mark.parametrize("stamps", [EXACT, ROUNDED], ids=["exact", "rounded"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_ues_under_one_rounded_id_are_told_apart(load, stamps, interleaved):
    first, second = rows(stamps, 70, mbps=1), rows(stamps, 71, mbps=3)
    lines = map(str.__add__, first, second, strict=True) if interleaved else first + second

    traces = load(HEADER + "".join(lines)).traces

    assert [trace.kbps[0].tolist() for trace in traces] == [[1000] * 8, [3000] * 8]


@pytest.mark.parametrize(("name", "num_ues"), [("log.csv", 1), ("1010000000001_metrics.csv", 2)])
def test_ue_that_reconnects_stays_one(load, name, num_ues):
    lines = rows(ROUNDED, 70, num_ues=num_ues) + rows(ROUNDED, 71, num_ues=num_ues)

    assert [trace.duration_s for trace in load({name: HEADER + "".join(lines)}).traces] == [4]


@pytest.mark.parametrize(
    ("header", "stamps"),
    [(HEADER, EXACT), (HEADER.replace("RNTI", "other"), ROUNDED)],
    ids=["one RNTI", "no RNTI"],
)
def test_ues_that_cannot_be_told_apart_are_refused(load, header, stamps):
    with pytest.raises(InputError, match=r"line 2: IMSI .* spreadsheet has rounded"):
        load(header + "".join(rows(stamps) * 2))


@pytest.mark.parametrize(
    ("folder", "applications"),
    [
        ("copied", [None, "mtc", "urllc"]),
        ("slice_traffic/rome_static_far/tr0", [None, "mtc", "urllc"]),
        ("slice_mixed/rome_static_medium/tr0", [None, None, None]),
    ],
)
def test_slice_id_gives_a_class_only_where_slices_follow_traffic(load, folder, applications):
    files = {f"{folder}/{log.name}": log.read_text() for log in COLORAN.rglob("*_metrics.csv")}

    assert [trace.application for trace in load(files).traces] == applications


def test_mapping_selects_the_ues_own_logs_of_a_tree(load):
    files = {str(log.relative_to(COLORAN)): log.read_text() for log in COLORAN.rglob("*.csv")}

    traces = load(files, dl_bps="dl_brate").traces

    assert [(t.name, t.duration_s) for t in traces] == [(f"ue{n}.csv", 12) for n in (1, 2, 3)]
