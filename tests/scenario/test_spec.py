import pytest

from tandem_ric.errors import InputError
from tandem_ric.scenario.spec import load_scenario

SLICE = '[[slices]]\nname = "a"\nsst = 1\napplication = "video"\nues = 2\n'


def read(tmp_path, content):
    file = tmp_path / "my scenario.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scenario(str(file))


def test_default_is_the_documented_cell():
    scenario = load_scenario("default")

    slices = [(s.name, s.sst, s.sd, s.ues) for s in scenario.slices]
    assert slices == [
        ("video", 1, "000001", 12),
        ("download", 1, "000002", 6),
        ("urllc", 2, None, 6),
        ("mtc", 3, None, 6),
        ("call", 1, "000003", 4),
    ]
    assert (scenario.cell_numbers(), scenario.load, scenario.signal_levels) == ([1], 1.0, 5)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert read(tmp_path, "\ufeff" + SLICE.replace("\n", "\r\n")) == read(tmp_path, SLICE)


def test_cells_are_numbered_on_from_the_last_id(tmp_path):
    scenario = read(tmp_path, SLICE + "[[cells]]\n[[cells]]\nid = 10\ncount = 2\n[[cells]]\n")

    assert (scenario.name, scenario.cell_numbers()) == ("my-scenario", [1, 10, 11, 12])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("laod = 1\n" + SLICE, "laod: unknown key; did you mean 'load'?"),
        (SLICE.replace("ues", "uess"), "slices[0].uess: unknown key; did you mean 'ues'?"),
        (SLICE + "[[cells]]\nscs = 30\n", "cells[0].scs: unknown key; did you mean 'scs_khz'?"),
        (SLICE + "[[cells]]\nbandwidth = 20\n", "did you mean 'bandwidth_mhz'?"),
        ('node_profile = "ocudu"\n' + SLICE, "unknown key; choose it with --node-profile"),
        (SLICE + "load = 1\n", "slices[0].load: unknown key; top-level keys go above the first"),
        (SLICE.replace("video", "vidoe"), "did you mean 'video'?"),
        (SLICE.replace("ues = 2", "ues = -2"), "slices[0].ues: Input should be greater"),
        (SLICE.replace("ues = 2", "ues = 0"), "1 to 200000 UEs, not 0"),
        ("load = nan\n" + SLICE, "load: Input should be a finite number"),
        (SLICE + SLICE, "slice name 'a' appears 2 times"),
        (SLICE + "slas = [{probability = 0.9}]\n", "either min_rate_kbps or max_delay_ms"),
        (SLICE + "[[cells]]\nues = {b = 1}\n", "there is no slice 'b'"),
        (SLICE + "[[cells]]\ncount = 2\n[[cells]]\nid = 2\n", "cell id 2 appears 2 times"),
        (SLICE + "[[cells]]\ncount = 10000\n[[cells]]\n", "at most 10000 cells"),
        ("load = 1,5\n", "not valid TOML: Expected newline or end of document after a statement"),
        (SLICE.encode("utf-16"), "not UTF-8"),
        ("", "slices: Field required"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, content, message):
    with pytest.raises(InputError, match=r"my scenario\.toml: ") as error:
        read(tmp_path, content)

    assert message in str(error.value)


def test_a_mistyped_built_in_name_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'five-slices'"):
        load_scenario("five_slices")
