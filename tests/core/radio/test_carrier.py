"""NR carriers, from a scenario file to what a UE is served."""

import numpy as np
import pytest

from tandem_ric.core.radio.carrier import Carrier
from tandem_ric.core.radio.link import rate_table
from tandem_ric.errors import InputError
from tandem_ric.interfaces.e2.setup import decode_setup, encode_setup
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.scenario.world import describe_node
from tandem_ric.traces import Trace

SLICE = '[[slices]]\nname = "s"\nsst = 1\napplication = "download"\nues = 1\nbacklogged = true\n'
BEST_CHANNEL = [Trace("best", None, 100, np.ones((2, 10)), cqi=np.full(10, 15, dtype=np.uint8))]
# Peaks in Mbit/s: 10⁻⁶ · layers · Q_m · 948/1024 · 12 · N_RB · 14,000 · 2^μ · 0.86 · time share.
CARRIERS = {
    "bandwidth_mhz = 5": 20.06,
    'bandwidth_mhz = 10\ncqi_table = "256qam"': 55.64,
    'bandwidth_mhz = 20\ndl_layers = 2\ncqi_table = "256qam"': 226.85,
    "bandwidth_mhz = 40\nscs_khz = 60": 163.72,
    'bandwidth_mhz = 100\ndl_layers = 4\ncqi_table = "256qam"': 2337.0,
    'bandwidth_mhz = 20\ntdd_pattern = "DDDSU"': 81.86 * 52 / 70,
    'bandwidth_mhz = 100\ntdd_pattern = "DDDDDDDSUU"\nspecial_slot = [6, 4, 4]': 438.19 * 104 / 140,
    'bandwidth_mhz = 5\nscs_khz = 15\ntdd_pattern = "DSUUDDSUUD"': 20.06 * 38 / 70,
}


def scenario(tmp_path, *cells, top=""):
    (tmp_path / "s.toml").write_text(top + SLICE + "".join(f"[[cells]]\n{c}\n" for c in cells))
    return load_scenario(str(tmp_path / "s.toml"))


@pytest.mark.parametrize("profile", ["full", "ocudu"])
def test_a_backlogged_ue_at_cqi_15_gets_the_peak_of_its_own_cells_carrier(tmp_path, profile):
    mixed = scenario(tmp_path, *CARRIERS, "dl_prbs = 50").with_profile(profile)

    usage = (
        Experiment(mixed, BEST_CHANNEL, seed=0, ticks=5).run(Candidate()).controller.latest.usage
    )

    peaks_mbps = [*CARRIERS.values(), 40.13]
    assert usage.served_kbps[0, :, 0] / 1000 == pytest.approx(peaks_mbps, rel=1e-3)
    assert usage.node.peak_kbps(0) / 1000 == pytest.approx(peaks_mbps, rel=1e-3)
    assert usage.kbps_per_prb[0, :, 0] * usage.node.prbs[0] == pytest.approx(
        usage.node.peak_kbps(0)
    )


def test_the_uplink_has_its_own_symbols_layers_and_overhead():
    carrier = Carrier(bandwidth_mhz=100, scs_khz=30, tdd_pattern="DDDSU", dl_layers=4, ul_layers=2)

    # 2 · 6 · 948/1024 · 12 · 273 · 28,000 · 0.92 bit/s, in 16 symbols of 70.
    assert carrier.num_prbs * carrier.kbps_per_prb[1, 15] == pytest.approx(937_516 * 16 / 70, 1e-5)


def test_the_cqi_tables_agree_where_they_share_a_modulation_and_code_rate():
    low, high = (
        Carrier(bandwidth_mhz=20, scs_khz=15, cqi_table=table).kbps_per_prb
        for table in ("64qam", "256qam")
    )

    assert low == pytest.approx(rate_table("nr"), rel=4e-4)
    assert (high[:, 1:12] == low[:, [1, 3, 5, *range(7, 15)]]).all()


@pytest.mark.parametrize("cells", [["dl_prbs = 50"], [*CARRIERS][:1], [*CARRIERS, "count = 2"]])
def test_each_cells_rates_cross_e2(tmp_path, cells):
    node = describe_node(scenario(tmp_path, *cells))

    assert node.kbps_per_prb.shape == ((2, 10, 16) if cells[1:] else (2, 16))
    assert np.array_equal(decode_setup(encode_setup(node, 1)).kbps_per_prb, node.kbps_per_prb)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("bandwidth_mhz = 100\nscs_khz = 15", "one of 3, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50$"),
        ("bandwidth_mhz = 12", "bandwidth_mhz must be one of 3, 5, 10"),
        ("bandwidth_mhz = 20\nscs_khz = 120", "scs_khz must be one of 15, 30, 60"),
        ("bandwidth_mhz = 20\nscs_khz = 0", "scs_khz must be one of 15, 30, 60"),
        ("bandwidth_mhz = 20\nul_layers = 5", "ul_layers must be 1 to 4"),
        ('bandwidth_mhz = 20\ncqi_table = "16qam"', "'64qam' or '256qam'"),
        ('bandwidth_mhz = 20\ntdd_pattern = ""', "such as DDDSU"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDXSU"', "such as DDDSU"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDDD"', "both downlink and uplink"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDDSUU"', "one of 1, 2, 4, 5, 6, 8, 10, 20 slots"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDSUU"', "their total divides 40"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDDDDSSUU"', "a part has one of"),
        (f'bandwidth_mhz = 20\ntdd_pattern = "{78 * "D"}SU"', "divides 40"),
        ('bandwidth_mhz = 20\ntdd_pattern = "FDD"', "For FDD, leave it out"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDU"', "an S between D and U"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDSU"\nspecial_slot = [10, 0, 4]', "as the guard"),
        ('bandwidth_mhz = 20\ntdd_pattern = "DDDSU"\nspecial_slot = [10, 2, 3]', "total 14"),
        ("bandwidth_mhz = 20\nspecial_slot = [6, 4, 4]", "needs a tdd_pattern with an S"),
        ("bandwidth_mhz = 20\ndl_prbs = 100", "either bandwidth_mhz or dl_prbs"),
        ("dl_layers = 2", "dl_layers needs bandwidth_mhz"),
    ],
)
def test_an_impossible_carrier_is_refused_with_the_allowed_values(tmp_path, cell, words):
    with pytest.raises(InputError, match=words):
        scenario(tmp_path, cell)


def test_a_scenario_is_reported_as_it_can_be_read(tmp_path):
    mixed = scenario(tmp_path, *CARRIERS, "dl_prbs = 50")

    assert mixed.model_validate(mixed.model_dump(exclude_none=True)) == mixed


@pytest.mark.parametrize("pattern", ["DDSU", "DDDSUDDSUU", "DDDSUUDDDD", 18 * "D" + "SU"])
def test_patterns_in_use_are_accepted(pattern):
    assert sum(Carrier(bandwidth_mhz=100, scs_khz=30, tdd_pattern=pattern).time_share) > 0.95


def test_an_overloaded_fast_cells_delay_is_that_of_its_buffer(tmp_path):
    fast = scenario(tmp_path, "bandwidth_mhz = 100\ndl_layers = 4\nues = { s = 3 }")

    usage = Experiment(fast, BEST_CHANNEL, 0, ticks=30).run(Candidate()).controller.latest.usage

    queue_ms = 1000 * usage.buffer_kbit[0] / usage.served_kbps[0]
    assert queue_ms == pytest.approx(300, rel=1e-3)  # a tick at the peak, served at a third of it
    assert usage.indication.delay_ms[0] == pytest.approx(300, rel=0.25)


def test_an_lte_node_has_no_nr_carrier(tmp_path):
    with pytest.raises(InputError, match="give dl_prbs and ul_prbs"):
        scenario(tmp_path, "bandwidth_mhz = 20", top='rat = "lte"\n')
