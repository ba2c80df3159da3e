"""The default learner, on made-up cells whose score is a known function of the intensity."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from support.cells import node_info
from tandem_ric.core.signals.agent import SignalAgent
from tandem_ric.core.signals.conservative import INTENSITIES, Conservative, share_evidence
from tandem_ric.core.signals.registry import learner_rng
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace
from tandem_ric.core.signals.rules import level_for_load
from tandem_ric.core.signals.switchback import Design, interval, moments

DESIGN = Design(4, period_rounds=4, washout_rounds=2, short_cycles=0, long_periods=8)
CYCLE = 32
# The score at each of INTENSITIES.
RULE_IS_BEST = 3.0, 3.4, 3.5, 3.4, 3.0
SIGNALS_HURT = 4.0, 3.8, 3.6, 3.3, 3.0
MORE_IS_BETTER = 3.0, 3.2, 3.4, 3.6, 3.8
NO_EFFECT = (3.0,) * 5


class Cells:
    """Scores follow the signal `lag` rounds late, and fall with a load that no signal affects."""

    def __init__(self, scores, cells=1, noise=0.05, lag=2, load_effect=0.0, seed=0, design=DESIGN):
        self.space, self.rng = SignalSpace(cells, 2, 5), np.random.default_rng(seed)
        self.learner = Conservative(self.space, np.random.default_rng(seed), design)
        self.agent = SignalAgent(self.learner, self.space)
        self.scores, self.noise, self.lag, self.load_effect = scores, noise, lag, load_effect
        self.mean_load = np.zeros(cells)
        self.played, self.gains, self.in_force = [], [], lambda intensity: intensity

    def report(self):
        proposal, cells = self.agent.propose(), self.space.cells
        self.played.append(self.in_force(proposal.caps.intensity))
        felt = np.nan_to_num(self.played[max(len(self.played) - 1 - self.lag, 0)])
        arm = np.searchsorted(INTENSITIES, felt)
        table = np.broadcast_to(self.scores, (cells, len(INTENSITIES)))
        self.gains.append(table[np.arange(cells), arm] - table[:, 0])
        load = self.rng.lognormal(0, 2, cells)
        self.mean_load += (load - self.mean_load) / 60
        score = table[:, 0] + self.gains[-1] - self.load_effect * np.log(self.mean_load + 0.1)
        score += self.rng.normal(0, self.noise, cells)
        return replace(
            RoundReport.plain(self.space, len(self.played) - 1, proposal.levels, score),
            open_loop_load=np.zeros((cells, 2)),
            known_load=load,
            intensity=self.played[-1],
        )

    def run(self, cycles):
        for _ in range(cycles * CYCLE + DESIGN.period_rounds * (not self.played)):
            self.agent.learn(self.report())
        return self

    @property
    def incumbent(self):
        return INTENSITIES[self.learner.trials.incumbent].tolist()


def test_it_starts_from_the_rule_and_tries_each_other_arm_once_a_cycle():
    played = np.array(Cells(RULE_IS_BEST, cells=6).run(1).played).T

    assert (played[:, :4] == 1).all()
    for periods in played[:, 4:].reshape(6, 8, 4):
        assert (periods == periods[:, :1]).all()
        assert sorted(periods[:, 0]) == [0, 0.5, 1, 1, 1, 1, 1, 2]
    assert len({tuple(cell) for cell in played}) > 1


def test_cycles_are_short_until_the_cells_have_had_enough_between_them():
    design = replace(DESIGN, short_cycles=4)
    played = np.array(Cells(RULE_IS_BEST, cells=2, design=design).run(3).played)[4::4, 0]

    assert [sorted(cycle) for cycle in played[:10].reshape(2, 5)] == [[0, 1, 1, 1, 1]] * 2
    assert sorted(played[10:18]) == [0, 0.5, 1, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("scores", "intensity"), [(RULE_IS_BEST, 1), (SIGNALS_HURT, 0), (MORE_IS_BETTER, 4)]
)
def test_it_ends_at_the_best_intensity(scores, intensity):
    assert Cells(scores).run(20).incumbent == [intensity]


def test_noise_alone_seldom_takes_it_from_the_rule():
    left = [Cells(NO_EFFECT, noise=0.3, seed=seed).run(8).incumbent != [1] for seed in range(20)]

    assert sum(left) <= 1


def test_a_new_cell_starts_from_what_others_have_learned():
    trained = Cells(MORE_IS_BETTER, cells=20).run(2)
    warm, cold = Cells(MORE_IS_BETTER), Cells(MORE_IS_BETTER)

    share_evidence([trained.learner, warm.learner, None])

    assert warm.agent.propose().caps.intensity.tolist() == [4]
    assert cold.agent.propose().caps.intensity.tolist() == [1]
    assert np.isnan(warm.learner.gain().mean).all()  # its gain is still its own to measure


def test_a_cells_own_clear_evidence_outweighs_the_others():
    cells = Cells([SIGNALS_HURT, *[RULE_IS_BEST] * 9], cells=10).run(15)

    assert cells.incumbent == [0] + [1] * 9


def test_the_gain_is_unknown_for_as_many_rounds_as_it_says():
    cells = Cells(RULE_IS_BEST, design=replace(DESIGN, short_cycles=8))
    (rounds,) = cells.learner.trials.rounds_until_gain_is_known()
    for _ in range(rounds):
        assert np.isnan(cells.learner.gain()).all()
        cells.agent.learn(cells.report())

    assert cells.learner.gain().low > 0
    assert cells.learner.trials.rounds_until_gain_is_known() == 0


def test_nine_in_ten_intervals_cover_the_true_gain_and_load_does_not_widen_them():
    cells = Cells(RULE_IS_BEST, cells=400, noise=0.1, load_effect=1.0).run(6)
    truth, (_, low, high) = np.mean(cells.gains, axis=0), cells.learner.gain()

    assert 0.86 <= np.mean((low <= truth) & (truth <= high)) <= 0.94
    assert np.median(high - low) < 0.2


def test_scores_that_come_late_count_for_their_own_period():
    on_time, late, waiting = Cells(RULE_IS_BEST, noise=0).run(5), Cells(RULE_IS_BEST, noise=0), None
    for number in range(5 * CYCLE + 4):
        report = late.report()
        if waiting:
            late.agent.learn(replace(waiting, intensity=None))
        # The last round of a cycle cannot wait, since its cycle ends with it.
        waiting = report if number % CYCLE != 3 else None
        late.agent.learn(replace(report, score=np.full(1, np.nan)) if waiting else report)

    assert np.allclose(late.learner.gain(), on_time.learner.gain(), atol=0.01)


def test_rounds_under_another_signal_are_no_evidence():
    cells = Cells(RULE_IS_BEST)
    cells.in_force = lambda intensity: np.full_like(intensity, np.nan)

    assert not cells.run(5).learner.trials.contrasts.any()
    assert np.isnan(cells.learner.gain()).all()


def test_late_scores_of_rounds_under_another_signal_are_no_evidence():
    cells = Cells(RULE_IS_BEST).run(0)
    for _ in range(DESIGN.period_rounds):
        cells.agent.learn(cells.report())
    before = cells.learner.state["cycle_sums"].copy()

    pinned = replace(cells.report(), intensity=np.full(1, np.nan))
    cells.agent.learn(pinned)
    cells.agent.learn(replace(pinned, intensity=None))

    assert np.array_equal(cells.learner.state["cycle_sums"], before)


def test_nodes_draw_their_trials_apart():
    first, second = (learner_rng(0, node_info(name)).random() for name in ("a", "b"))

    assert first != second
    assert first == learner_rng(0, node_info("a")).random()


@pytest.mark.parametrize(("lowest", "highest"), [(0, 0), (2, 2), (1, 3)])
def test_no_trial_runs_unless_the_operator_allows_both_signal_and_none(lowest, highest):
    cells = Cells(RULE_IS_BEST)
    cells.agent.lowest[:], cells.agent.highest[:] = lowest, highest

    assert (np.array(cells.run(4).played) == 1).all()
    assert cells.agent.propose().caps.highest.tolist() == [highest]
    assert np.isnan(cells.learner.gain()).all()


def test_its_state_is_all_that_it_knows_of_a_cell():
    first, second = Cells(SIGNALS_HURT).run(12), Cells(SIGNALS_HURT, seed=1)
    for name, rows in first.learner.state.items():
        second.learner.state[name][:] = rows

    assert second.learner.intensity() == first.learner.intensity()
    assert second.incumbent == [0]
    assert np.array_equal(second.learner.gain(), first.learner.gain())


def test_the_level_lets_video_send_one_over_the_load():
    load = np.array([0.0, 0.5, 1.0, 2**0.5, 2.0, 4.0, 100.0])

    assert level_for_load(load, 1, 5).tolist() == [0, 0, 0, 1, 2, 4, 4]
    assert not level_for_load(load, 0, 5).any()


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=30).filter(lambda x: len(set(x)) > 1))
def test_the_interval_is_students(samples):
    expected = stats.ttest_1samp(samples, 0).confidence_interval(0.9)

    _, low, high = interval(moments(np.array([*samples, np.nan])).sum(axis=0), 0.9)

    assert (low, high) == pytest.approx(expected, abs=1e-9)
