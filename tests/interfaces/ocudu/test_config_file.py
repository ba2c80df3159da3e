"""A gNB's YAML means to Tandem what it means to OCUDU."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.core.radio.carrier import Carrier
from tandem_ric.core.topology import Plmn, SliceId, TrackingArea
from tandem_ric.errors import InputError
from tandem_ric.interfaces.ocudu.config import SliceConfig
from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.yaml_options import MAX_FILE_BYTES

FIXTURES = Path(__file__).parents[2] / "fixtures/ocudu"
DU, E2 = FIXTURES / "du.yml", FIXTURES / "e2.yml"
PLMN = Plmn("001", "01")
N78 = "dl_arfcn: 632628, band: 78, common_scs: 30"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Reads texts as the files 0.yml, 1.yml and so on, and paths as they are."""
    folder = tmp_path_factory.mktemp("yaml")

    def read_files(*files):
        paths = [f if isinstance(f, Path) else folder / f"{i}.yml" for i, f in enumerate(files)]
        for path, file in zip(paths, files, strict=True):
            if path is not file:
                path.write_bytes(file.encode() if isinstance(file, str) else file)
        return read_config(paths)

    return read_files


def ratios(cell):
    return [(s.slice_id.sst, s.slice_id.sd, *s[1:]) for s in cell.slices]


def test_the_test_mode_du():
    config = read_config([DU, E2])
    (cell,) = config.cells
    assert (config.node_id, config.area) == ("gnb-411-0", TrackingArea(PLMN, "000007"))
    assert (cell.nci, cell.pci) == (0x66C000, 1)
    assert cell.carrier == Carrier(bandwidth_mhz=10, scs_khz=15, cqi_table="256qam")
    ids = SliceId(PLMN, 1, "000001"), SliceId(PLMN, 2, "000002"), SliceId(PLMN, 0)
    assert cell.slices == tuple(map(SliceConfig, ids))
    assert (config.report_period_ms, config.test_rntis) == (100, range(0x44, 0x48))
    assert all(config.is_enabled.values())
    assert not read_config([DU]).is_enabled["e2.enable_du_e2"]


def test_defaults(read):
    config = read("cell_cfg:")
    (cell,) = config.cells
    assert cell.carrier == Carrier(bandwidth_mhz=20, scs_khz=15, cqi_table="256qam")
    assert (cell.pci, cell.slices, cell.mcs_tables) == (1, (), ("qam256", "qam256"))
    assert (config.gnb_id_bits, config.report_period_ms, config.f1ap_log) == (22, 1000, None)
    assert not config.test_rntis
    enabled = [key for key, is_on in config.is_enabled.items() if is_on]
    assert enabled == ["metrics.layers.enable_sched", "metrics.layers.enable_sched_ue"]


def test_a_later_file_overrides_keys_and_replaces_lists(read):
    config = read(DU, "cell_cfg: {pci: 9, slicing: [{sst: 5}]}", "", "# nothing\n")
    (cell,) = config.cells
    assert (cell.pci, cell.carrier.bandwidth_mhz) == (9, 10)
    assert ratios(cell) == [(5, None, 0, 0, 100)]


def test_of_repeated_keys_the_first_holds_and_repeated_sections_add_up(read):
    config = read("cell_cfg: {pci: 2, pci: 3}\ncell_cfg: {pci: 4, tac: 9}")
    assert (config.cells[0].pci, config.area.tac) == (2, "000009")


def test_cells_override_cell_cfg_whichever_file_has_it(read):
    config = read(
        "cells: [{pci: 1}, {pci: 2, sector_id: 5, pdsch: {max_rank: 1}}, {pci: 3}]",
        "gnb_id: 0x10\ngnb_id_bit_length: 32\ngnb_du_id: 3\n"
        "cell_cfg: {pci: 7, nof_antennas_dl: 2, pdsch: {mcs_table: qam64}}",
    )
    assert config.node_id == "gnb-16-3"
    assert [(c.pci, c.nci) for c in config.cells] == [(1, 0x100), (2, 0x105), (3, 0x106)]
    assert [c.carrier.dl_layers for c in config.cells] == [2, 1, 2]
    assert {(c.carrier.cqi_table, c.mcs_tables) for c in config.cells} == {
        ("64qam", ("qam64", "qam256"))
    }


def test_a_cells_slices_inherit_by_position(read):
    config = read("""
cell_cfg:
  slicing:
    - {sst: 1, sd: 1, sched_cfg: {ded_prb_policy_ratio: 10, min_prb_policy_ratio: 20}}
    - {sst: 2, sched_cfg: {max_prb_policy_ratio: 60}}
cells:
  - pci: 1
  - {pci: 2, slicing: [{sst: 3, sched_cfg: {max_prb_policy_ratio: 50}}]}
  - {pci: 3, slicing: [{sst: 1}, {sst: 4}, {sst: 2}]}
""")
    assert list(map(ratios, config.cells)) == [
        [(1, "000001", 10, 20, 100), (2, None, 0, 0, 60)],
        [(3, "000001", 10, 20, 50)],
        [(1, "000001", 10, 20, 100), (4, None, 0, 0, 60), (2, None, 0, 0, 100)],
    ]
    assert [s.sst for s in config.slice_ids] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "sd"),
    [
        ("000001", "000001"), ("0x000001", "000001"), ("010", "000008"), ("'010'", "000008"),
        ("112233", "01b669"), ("0XABCDEF", "abcdef"), ("1_000", "0003e8"), ("0b11", "000003"),
        ("0", "000000"), ("0xFFFFFF", None), ("16777215", None),
    ],
)  # fmt: skip
def test_integers_are_written_as_in_c(read, text, sd):
    assert read(f"cell_cfg: {{slicing: [{{sst: 1, sd: {text}}}]}}").slice_ids[0].sd == sd


def test_plmn_and_tac_keep_their_digits(read):
    area = read("cell_cfg: {plmn: 001001, tac: 0010}").area
    assert area == TrackingArea(Plmn("001", "001"), "00000a")


@pytest.mark.parametrize(
    ("words", "expected"),
    [("true True 'true' ON yes enable y 1 2", True), ("false 'False' off No disable 0 -1", False)],
)
def test_booleans(read, words, expected):
    for word in words.split():
        config = read(DU, f"remote_control: {{enabled: {word}}}")
        assert config.is_enabled["remote_control.enabled"] is expected


@pytest.mark.parametrize(
    ("text", "rntis"),
    [
        ("test_mode: {test_ue: {nof_ues: 4}}", []),
        ("test_mode: {test_ue: {rnti: 0x0, nof_ues: 4}}", []),
        ("test_mode:", []),
        ("test_mode: {test_ue: {rnti: 68}}", [68]),
        ("test_mode: {test_ue: {rnti: 68, nof_ues: 2}}\ncells: [pci: 1, pci: 2]", [68, 69, 70, 71]),
    ],
)
def test_test_mode_is_on_only_with_an_rnti(read, text, rntis):
    assert list(read("cell_cfg:", text).test_rntis) == rntis


@pytest.mark.parametrize(
    ("keys", "is_tdd"),
    [
        ("band: 78", True), ("band: 3", False), ("dl_arfcn: 632628", True),
        ("dl_arfcn: 368500, band: auto", False), ("dl_arfcn: 520002", True),
        ("dl_arfcn: 530100", False), ("dl_arfcn: 530100, band: 41", True),
        ("dl_arfcn: 530103", True), ("dl_arfcn: 471000", False), ("band: 200", True),
        ("dl_arfcn: 90000", True), ("band: 201", False),
    ],
)  # fmt: skip
def test_duplexing_follows_the_band_or_else_the_arfcn(read, keys, is_tdd):
    custom = """custom_freq_bands:
      - {band_nr: 200, dl_freq_min: 440, dl_freq_max: 460}
      - {band_nr: 201, dl_freq_min: 1000, dl_freq_max: 1020, ul_freq_min: 900, ul_freq_max: 920}"""
    carrier = read(custom, f"cell_cfg: {{{keys}}}").cells[0].carrier
    assert carrier.tdd_pattern == ("DDDDDDSUUU" if is_tdd else None)


def tdd(period, dl_slots, dl_symbols, ul_slots, ul_symbols):
    return (
        f"dl_ul_tx_period: {period}, nof_dl_slots: {dl_slots}, nof_dl_symbols: {dl_symbols}, "
        f"nof_ul_slots: {ul_slots}, nof_ul_symbols: {ul_symbols}"
    )


@pytest.mark.parametrize(
    ("keys", "pattern", "special_slot"),
    [
        ("", "DDDDDDSUUU", (8, 6, 0)),
        ("nof_dl_slots: 7, nof_ul_slots: 2", "DDDDDDDSUU", (8, 6, 0)),
        (tdd(5, 3, 10, 1, 2), "DDDSU", (10, 2, 2)),
        (f"{tdd(6, 3, 6, 2, 4)}, pattern2: {{{tdd(4, 4, 0, 0, 0)}}}", "DDDSUUDDDD", (6, 4, 4)),
        (f"{tdd(5, 3, 10, 1, 2)}, pattern2: {{{tdd(5, 2, 6, 2, 0)}}}", "DDDSUDDSUU", (8, 5, 1)),
    ],
)
def test_tdd_patterns(read, caplog, keys, pattern, special_slot):
    carrier = read(f"cell_cfg: {{{N78}, tdd_ul_dl_cfg: {{{keys}}}}}").cells[0].carrier
    assert (carrier.tdd_pattern, carrier.special_slot) == (pattern, special_slot)
    assert not caplog.records


def test_unused_flexible_slots_give_the_nearest_carrier_and_a_warning(read, caplog):
    config = read(f"cell_cfg: {{{N78}, tdd_ul_dl_cfg: {{{tdd(10, 5, 7, 3, 0)}}}}}")
    assert config.cells[0].carrier.time_share == pytest.approx((0.55 + 0.05, 0.3))
    assert "flexible slots as downlink, 5% of the time" in caplog.text


def test_a_tdd_section_continues_from_the_last_one(read):
    config = read(f"""
cell_cfg: {{{N78}}}
cells:
  - {{pci: 1, tdd_ul_dl_cfg: {{nof_dl_slots: 7, nof_ul_slots: 2}}}}
  - {{pci: 2}}
  - {{pci: 3, tdd_ul_dl_cfg: {{nof_dl_symbols: 6}}}}
""")
    patterns = [cell.carrier.tdd_pattern for cell in config.cells]
    assert patterns == ["DDDDDDDSUU", "DDDDDDSUUU", "DDDDDDDSUU"]


@pytest.mark.parametrize(
    ("keys", "layers"),
    [
        ("nof_antennas_dl: 4, nof_antennas_ul: 2", (4, 2)),
        (
            "nof_antennas_dl: 4, nof_antennas_ul: 4, pdsch: {max_rank: 2}, pusch: {max_rank: 1}",
            (2, 1),
        ),
        ("nof_antennas_ul: 2, pusch: {enable_transform_precoding: true}", (1, 1)),
    ],
)
def test_layers(read, keys, layers):
    carrier = read(f"cell_cfg: {{{keys}}}").cells[0].carrier
    assert (carrier.dl_layers, carrier.ul_layers) == layers


@pytest.mark.parametrize("text", ["30", "30kHz", "30000", "30.0"])
def test_subcarrier_spacings(read, text):
    assert read(f"cell_cfg: {{common_scs: {text}}}").cells[0].carrier.scs_khz == 30


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ("f1ap_level: debug", Path("du.log")),
        ("all_level: debug", Path("du.log")),
        ("all_level: debug, f1ap_level: info, f1ap_json_enabled: true", None),
        ("f1ap_level: debug, filename: stdout", None),
    ],
)
def test_the_f1ap_log(read, keys, path):
    assert read(DU, f"log: {{{keys}}}").f1ap_log == path


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b": ", b":\t").replace(b"\n", b"\t\n\t# note\n"),
        lambda text: b"# caf\xe9\n---\n" + text + b"---\ngnb_id: 1\n",
        lambda text: text + b"cu_cp: {amf: {addr: 127.0.0.1}}\n[a, b]: 1\n",
        lambda text: text.replace(b"sst: 1", b"sst: &one 1").replace(b"sd: 1", b"sd: *one"),
    ],
    ids=["bom", "crlf", "tabs", "latin-1 and documents", "unknown keys", "anchors"],
)
def test_other_ways_to_write_the_same(read, change):
    assert read(change(DU.read_bytes())) == read(DU)


def slicing(keys):
    return f"cell_cfg: {{slicing: [{{sst: 1}}, {{{keys}}}]}}"


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSALS = [
    (slicing("sst: 256"), "cell_cfg.slicing[1].sst: must be an integer from 0 to 255, not '256'"),
    (
        slicing("sst: 1, sd: 0xffffff"),
        "cell_cfg.slicing[1].sst: the cell has sst 1 in 001/01 twice",
    ),
    (slicing("sst: 2, sd: 000009"), "cell_cfg.slicing[1].sd: must be an integer"),
    (
        slicing("sst: 2, sched_cfg: {ded_prb_policy_ratio: 5}"),
        "cell_cfg.slicing[1].sched_cfg: needs",
    ),
    (
        slicing("sst: 2, sched_cfg: {max_prb_policy_ratio: 25.0}"),
        "cell_cfg.slicing[1].sched_cfg.max",
    ),
    (slicing("SST: 2"), "cell_cfg.slicing[1].SST: OCUDU spells this key sst"),
    (slicing("<<: {sst: 2}"), "cell_cfg.slicing[1].<<: OCUDU does not merge"),
    ("cell_cfg: {slicing: {sst: 1}}", "cell_cfg.slicing: must be a list"),
    ("cell_cfg: [pci: 1]", "cell_cfg: must hold `key: value` lines"),
    ("cell_cfg: {pci: [1, 2]}", "cell_cfg.pci: must be an integer from 0 to 1007, not a list"),
    ("cell_cfg: {plmn: 101}", "cell_cfg.plmn: must be 5 or 6 digits"),
    ("cell_cfg: {common_scs: kHz30}", "cell_cfg.common_scs: must be 15, 30 or 60"),
    ("cell_cfg: {common_scs: 120}", "cell_cfg.common_scs: must be 15, 30 or 60"),
    ("cell_cfg: {dl_arfcn: 2079167}", "cell_cfg.dl_arfcn: is in FR2"),
    ("cell_cfg: {band: 257}", "cell_cfg.band: is in FR2"),
    ("cell_cfg: {channel_bandwidth_MHz: 100}", "cell_cfg.channel_bandwidth_MHz: at scs_khz = 15"),
    ("cell_cfg: {pdsch: {mcs_table: qam1024}}", "cell_cfg.pdsch.mcs_table: must be one of qam64"),
    (
        f"cell_cfg: {{{N78}, tdd_ul_dl_cfg: {{{tdd(7, 4, 8, 2, 0)}}}}}",
        "cell_cfg.tdd_ul_dl_cfg: gives",
    ),
    (
        f"cell_cfg: {{{N78}, tdd_ul_dl_cfg: {{dl_ul_tx_period: 5}}}}",
        "cell_cfg.tdd_ul_dl_cfg.dl_ul_tx",
    ),
    ("cells: [{pci: 1}, {pci: 2, plmn: '99970'}]", "cells[1].plmn: differs from the first cell's"),
    ("cells: [{pci: 1}, {pci: 2, tac: 8}]", "cells[1].tac: differs from the first cell's"),
    ("cells: [{pci: 2}, {pci: 2}]", "cells[1].pci: two cells have 2"),
    ("cells: [{pci: 1}, {pci: 2, sector_id: 0}]", "cells[1].sector_id: must differ"),
    ("gnb_id: 0x400000", "gnb_id: must be an integer from 0 to 4194303"),
    ("remote_control: {enabled: maybe}", "remote_control.enabled: must be true or false"),
    ("metrics: {periodicity: {du_report_period: 5}}", "metrics.periodicity.du_report_period: is"),
    (
        "metrics: {periodicity: {du_report_period: 1001}}",
        "metrics.periodicity.du_report_period: is",
    ),
    ("cell_cfg:\n\tpci: 1", "line 2: not valid YAML"),
    ("just words", "must hold `key: value` lines"),
    ("cell_cfg:".encode("utf-16"), "not YAML in UTF-8"),
    ("[" * 2000, "nested too deeply"),
    (ALIASES, "over 100000 YAML nodes"),
    ("cells: &cells [*cells]", "over 100000 YAML nodes"),
    ("#" * (MAX_FILE_BYTES + 1), "over 1 MiB"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_a_refusal_names_the_file_the_key_and_the_cause(read, text, message):
    with pytest.raises(InputError) as refusal:
        read(DU, text)
    assert f"1.yml: {message}" in str(refusal.value)


def test_files_that_describe_no_cell_are_refused(read, tmp_path):
    for file, cause in ((E2, "is missing"), ("", "is missing"), (tmp_path, "Is a directory")):
        with pytest.raises(InputError, match=cause):
            read(file)


LINES = DU.read_text().splitlines()
SCRAPS = st.text("0123456789x-_.:#&*![]{}'\"\\ \t\nae", max_size=12)


@given(st.dictionaries(st.integers(0, len(LINES) - 1), SCRAPS, max_size=3))
def test_any_mistyped_value_is_read_or_refused(read, edits):
    lines = [
        f"{line.partition(':')[0]}: {edits[i]}" if i in edits else line
        for i, line in enumerate(LINES)
    ]
    with suppress(InputError):
        read("\n".join(lines))


@given(st.lists(st.integers(1, 100), min_size=3, max_size=3), st.sampled_from(["d", "#x", "04o"]))
def test_ratios_are_read_exactly(read, values, base):
    ded, low, high = (format(value, base) for value in sorted(values))
    keys = f"ded_prb_policy_ratio: {ded}, min_prb_policy_ratio: {low}, max_prb_policy_ratio: {high}"
    assert list(read(slicing(f"sst: 2, sched_cfg: {{{keys}}}")).cells[0].slices[1][1:]) == sorted(
        values
    )
