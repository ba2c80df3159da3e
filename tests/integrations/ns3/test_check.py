"""The comparison with the emulator. Its full runs take minutes, and are in docs/ns3.md."""

import numpy as np

from tandem_ns3.check import ranking, throughput
from tandem_ns3.check.cases import MEASURED, STOCK, competing_slas, draw_cases, mixed_traffic


def narrow_case(draw, ticks):
    cases = draw_cases(draw, seed=1, ticks=ticks, logs=None)
    return next(case for case in cases if case.scenario.cells[0].dl_prbs == 15)


def test_backlogged_slices_get_the_same_throughput_in_the_emulator_at_ns3s_rates(ns3):
    result = throughput.compare(narrow_case(competing_slas, ticks=60))

    assert result.cqi_match == 1
    assert np.abs(result.error(MEASURED)[0]).max() < throughput.TOLERANCE
    assert (result.kbps[STOCK][0] < result.kbps[MEASURED][0]).all()


def test_a_seed_gives_the_same_cases():
    assert narrow_case(mixed_traffic, 10).scenario == narrow_case(mixed_traffic, 10).scenario


def test_a_small_gap_is_a_tie_and_only_opposite_large_gaps_are_reversed():
    ours, theirs = np.array([0.90, 0.89, 0.50, 0.70]), np.array([0.80, 0.82, 0.79, 0.60])

    assert ranking.pair_verdicts(ours, theirs) == {
        "tied on both": 1,  # the first and the second
        "tied on one": 2,  # each of them and the third
        "in the same order": 2,  # each of them and the fourth
        "reversed": 1,  # the third and the fourth
    }
