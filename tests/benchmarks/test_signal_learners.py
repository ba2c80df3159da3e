import importlib.util
from dataclasses import replace

import numpy as np
import pytest

from signal_learners.closed_loop import LoopSetup, fit_load_table
from signal_learners.faults import LostAndLate, OptimisticHistory, OutlierScores, ReversedHistory
from signal_learners.libraries import LearnerConfig, library_learner
from support.cells import REPLAYED_FILE
from support.needs import unavailable
from tandem_ric.core.radio import p1203
from tandem_ric.core.radio.applications import APPLICATIONS
from tandem_ric.core.radio.ladder import TOP_KBPS
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.lab.signals.paper import ScenarioOne, run_bandit
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import synthetic_traces


def score_at_1080p(experience):
    kbps, stalled_s = (
        TOP_KBPS * experience.offered / experience.wanted,
        60 * experience.missed_share,
    )
    impact = p1203.stalling_impact(stalled_s, stalled_s, 0 * stalled_s)
    return 1 + (p1203.video_quality(kbps, 1920 * 1080) - 1) * impact


@pytest.fixture(scope="module")
def setup():
    """A cell with much to learn: scores follow a signal at once, and video loses little by it.

    These tests are of the learner. What it gains on the default scenario is in docs/results.md.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(APPLICATIONS, "video", replace(APPLICATIONS["video"], score=score_at_1080p))
        base = load_scenario(REPLAYED_FILE)
        yield LoopSetup(synthetic_traces(0).traces, range(4), load=2.5, rounds=100, base=base)


@pytest.fixture(scope="module")
def gain(setup):
    off = setup.run(LEARNERS["off"]).score
    return lambda **faults: (setup.run(LEARNERS["olas"], **faults).score - off).mean(axis=0)


def test_olas_beats_no_signal_in_every_congested_cell(gain):
    assert gain().min() > 0.01


@pytest.mark.parametrize("fault", [LostAndLate(0.3, 3), OutlierScores(0.1, 1e30)])
def test_olas_still_gains_when_scores_are_unreliable(gain, fault):
    assert gain(fault=fault).mean() > 0.04


@pytest.mark.parametrize("history", [ReversedHistory, OptimisticHistory])
def test_olas_still_gains_with_wrong_ranges(setup, gain, history):
    assert gain(history=history(setup.space)).mean() > 0.03


def test_fitted_table_signals_more_under_more_load(setup):
    _, table = fit_load_table(replace(setup, load=1.5, rounds=300), copies=6)

    assert (table[:, -3:].mean(axis=1) > table[:, :3].mean(axis=1) + 1).all()


@pytest.mark.parametrize(
    ("module", "config"),
    [
        ("mabwiser", LearnerConfig("mabwiser", {"alpha": 0.25, "l2_lambda": 0.1})),
        ("mabwiser", LearnerConfig("mabwiser-prior", {"alpha": 0.25, "l2_lambda": 1.3})),
        ("vowpalwabbit", LearnerConfig("vw", {"arguments": "--softmax --lambda 20"})),
    ],
)
def test_libraries_are_wired_so_that_they_learn(module, config):
    if not importlib.util.find_spec(module):
        unavailable(f"{module} is not installed (the bench extra)")
    scenario = ScenarioOne(range(4), noise=0.1)

    so_far = scenario.regret(
        run_bandit(scenario, library_learner(config, scenario.space, scenario.midpoints), 150)
    )

    # A random signal loses about 0.67 in each round.
    assert np.mean(so_far[-1] - so_far[-50]) / 50 < 0.15
