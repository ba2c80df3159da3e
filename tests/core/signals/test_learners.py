import copy
import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.core.signals.baselines import printed_beta
from tandem_ric.core.signals.config import OlasConfig
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.regression import invert
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace
from tandem_ric.core.signals.ucb import exploration_bonus, optimistic_levels

SPACE = SignalSpace(cells=4, resources=2, levels=5)
EVERY_LEVEL = np.ones(SPACE, dtype=bool)
UTILITY = np.array([[0.1, 0.3, 0.2, 0.9, 0.4], [0.2, 0.8, 0.3, 0.1, 0.0]])
BEST = [3, 1]


def utility_of(levels, utility=UTILITY):
    return utility[[0, 1], levels].sum(axis=-1)


def run(learner, rounds, score=lambda t, levels: utility_of(levels), allowed=EVERY_LEVEL, unit=1.0):
    """Play `score` with noise of 0.1 units. Returns the levels chosen, shape (rounds, C, K)."""
    rng, chosen = np.random.default_rng(0), []
    for t in range(rounds):
        chosen.append(learner.propose(allowed).levels)
        noisy = score(t, chosen[-1]) + unit * rng.normal(0, 0.1, SPACE.cells)
        learner.learn(RoundReport.plain(SPACE, t, chosen[-1], noisy))
    return np.array(chosen)


def made(name):
    return LEARNERS[name](SPACE, np.random.default_rng(0))


def share_of(levels, signal):
    return (levels == signal).all(axis=-1).mean()


def test_olas_finds_the_best_signal_and_knows_its_worth():
    learner = Olas(SPACE)

    assert share_of(run(learner, 80)[-30:], BEST) > 0.95
    gain, deviation = learner.beliefs()
    assert (np.abs(gain - (UTILITY - UTILITY[:, :1])) <= 4 * deviation).all()
    assert (gain[:, 0, 3] > 2 * deviation[:, 0, 3]).all()  # it is sure that the signal helps


@pytest.mark.parametrize(("unit", "offset"), [(0.01, 0), (1e6, 1e6), (1, -50)])
def test_scale_and_offset_of_scores_change_no_choice(unit, offset):
    scaled = run(Olas(SPACE), 60, lambda t, levels: unit * utility_of(levels) + offset, unit=unit)

    np.testing.assert_array_equal(scaled, run(Olas(SPACE), 60))


@pytest.mark.parametrize("constant", [0.0, 4.3])
def test_scores_that_never_differ_do_no_harm_later(constant):
    learner = Olas(SPACE)
    run(learner, 20, lambda t, levels: constant, unit=0)

    assert share_of(run(learner, 200)[-30:], BEST) > 0.9


def test_noiseless_scores_are_learned():
    assert share_of(run(Olas(SPACE), 120, unit=0)[-30:], BEST) > 0.95


@pytest.mark.parametrize("when", [0, 1, 2, 30])
@pytest.mark.parametrize("outlier", [1e30, -1e30, 1e300])
def test_one_absurd_score_does_not_poison(when, outlier):
    levels = run(Olas(SPACE), 80, lambda t, levels: outlier if t == when else utility_of(levels))

    assert share_of(levels[-30:], BEST) > 0.9


def test_olas_recovers_from_a_lasting_change():
    learner = Olas(SPACE)
    run(learner, 600)

    levels = run(learner, 200, lambda t, levels: utility_of(levels, UTILITY[::-1]))

    assert share_of(levels[-50:], BEST[::-1]) > 0.9


def test_the_peak_is_not_learned_again_after_a_long_night():
    learner, rng, peak_levels = Olas(SPACE), np.random.default_rng(0), []
    loads = [2.0] * 100 + [0.4] * 600 + [2.0] * 10
    for t, (load, next_load) in enumerate(itertools.pairwise(loads)):
        levels = learner.propose(EVERY_LEVEL).levels
        score = 4 - load / 2 + (load - 1) * levels.sum(axis=1) / 10 + rng.normal(0, 0.1, 4)
        report = RoundReport.plain(SPACE, t, levels, score)
        learner.learn(replace(report, load=load * report.load, latest_load=next_load * report.load))
        peak_levels.append(levels)

    assert share_of(np.array(peak_levels[650:700]), [0, 0]) > 0.9
    assert np.mean(peak_levels[700:]) > 3.5


def test_a_level_is_charged_for_the_queues_it_leaves():
    # Level 0 scores 0.2 more, but leaves a backlog that costs the next round log 2 = 0.69.
    learner, rng, left = Olas(SPACE), np.random.default_rng(0), np.zeros((4, 2))
    for t in range(150):
        levels = rng.integers(5, size=(4, 2))
        backlog = np.stack((left, left := 1.0 * (levels == 0)), axis=1)
        score = (0.2 * left - np.log1p(backlog[:, 0])).sum(axis=1) + rng.normal(0, 0.05, 4)
        learner.learn(replace(RoundReport.plain(SPACE, t, levels, score), backlog=backlog))

    np.testing.assert_allclose(learner.beliefs().mean[..., 1:], 0.9 * np.log(2) - 0.2, atol=0.1)


def test_olas_starts_from_no_signal_and_stays_there_without_scores():
    levels = run(Olas(SPACE), 2)

    assert (levels.max(axis=(1, 2)) == [0, 1]).all()
    assert not run(Olas(SPACE), 20, lambda t, levels: np.nan).any()


@pytest.mark.parametrize("name", ["olas", "olas-paper", "ucb"])
def test_choices_follow_a_feasible_set_narrowed_at_run_time(name):
    learner, allowed = made(name), EVERY_LEVEL.copy()
    run(learner, 40)
    allowed[:, 0, [0, 3]] = False

    assert set(run(learner, 40, allowed=allowed)[..., 0].ravel()) <= {1, 2, 4}


@pytest.mark.parametrize("name", ["olas", "olas-paper", "ucb"])
def test_missing_score_changes_nothing(name):
    learner = made(name)
    run(learner, 20)
    before = copy.deepcopy(learner.state)

    run(learner, 3, lambda t, levels: np.nan)

    np.testing.assert_equal(learner.state, before)


@pytest.mark.parametrize("name", ["olas", "olas-paper", "ucb", "fixed"])
def test_state_written_into_a_new_learner_gives_the_same_choices(name):
    old, new = made(name), LEARNERS[name](SPACE, np.random.default_rng(1))
    run(old, 15)
    for key, rows in old.state.items():
        assert rows.shape == new.state[key].shape
        assert len(rows) == SPACE.cells
        new.state[key][:] = rows
    old.propose(EVERY_LEVEL)

    np.testing.assert_array_equal(run(new, 30), run(old, 30))


def test_printed_radius_is_about_1e5_after_500_rounds():
    # 128 · 10 · ln 500 · ln(500² / 0.05) = 1280 · 6.2146 · 15.425
    assert printed_beta(np.array([500.0]), base_arms=10) == pytest.approx([122_701], rel=1e-4)


@given(st.integers(0, 1000))
def test_no_single_change_raises_the_chosen_signals_bound(seed):
    rng = np.random.default_rng(seed)
    root, utility = 0.2 * rng.normal(size=(12, 12)), rng.normal(size=12)
    covariance, allowed = root @ root.T, rng.random((1, 3, 4)) < 0.7
    allowed[..., 0] = True

    def bound(levels):
        at = 4 * np.arange(3) + levels
        return utility[at].sum() + exploration_bonus(covariance[np.ix_(at, at)].sum(), 1.0, 60.0)

    start = np.zeros((1, 3), dtype=np.int64)
    (chosen,) = optimistic_levels(
        utility[None], covariance[None], np.ones(1), np.full(1, 60.0), allowed, start
    )

    assert allowed[0, np.arange(3), chosen].all()
    for k, q in np.argwhere(allowed[0]):
        assert bound(np.where(np.arange(3) == k, q, chosen)) <= bound(chosen) + 1e-9


def test_large_matrices_are_inverted_by_halves():
    root = np.random.default_rng(0).normal(size=(1, 301, 400))
    matrix = root @ root.mT

    np.testing.assert_allclose(invert(matrix)[0] @ matrix[0], np.eye(301), atol=1e-9)


def test_a_level_that_began_badly_is_tried_again_in_the_end():
    # Level 1 has had one score, 2.5 deviations behind. Its bonus is √ln(61) = 2.03 at a horizon
    # of 60, and √ln(601) = 2.53 at 600, which is that of 5,000 scores.
    utility, covariance = np.array([[0.0, -2.5]] * 2), np.array([np.diag([0.0, 1.0])] * 2)
    allowed, start = np.ones((2, 1, 2), dtype=bool), np.zeros((2, 1), dtype=np.int64)

    horizon = OlasConfig().horizon(np.array([500.0, 5000]))

    chosen = optimistic_levels(utility, covariance, np.ones(2), horizon, allowed, start)

    assert chosen.tolist() == [[0], [1]]
    assert OlasConfig().horizon(np.zeros(1)) == 60
