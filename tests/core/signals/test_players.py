"""Caps for video players, and what their reports can and cannot change."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cells import CQI, node_info, scope
from tandem_ric.core.capabilities import Capabilities, MeasurementKind
from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import Caps, Indication, Players, RefusalError, Scores, Signal
from tandem_ric.core.signals.outliers import winsorised
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import CapRule
from tandem_ric.core.signals.score_estimates import estimated_scores
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.core.topology import Direction
from tandem_ric.interfaces.e2 import codec
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import synthetic_traces

TOP = 4000.0
RADIO = frozenset({MeasurementKind.CQI, MeasurementKind.BUFFER})


class Gnb:
    """Players 1 to 3 on ever worse channels in one slice, and two other UEs in another."""

    def __init__(self):
        node = replace(node_info(), capabilities=Capabilities(RADIO))
        self.context = NodeContext(Controller(node, PriorityRule()))
        self.ue_id, self.cqi = np.arange(1, 6), np.array([15, 4, 1, CQI, CQI])
        self.queued_kbit, self.served_kbps = np.zeros((2, 2, 5))
        self.wanted_kbps, self.score = np.full(3, TOP), np.array([4.0, 3.0, 3.5])
        self.rule = CapRule(np.ones(1), np.full(1, 4))
        self.levels = np.zeros((1, 2), dtype=np.int64)

    def download(self, ues=1):
        self.queued_kbit[0, 3 : 3 + ues], self.served_kbps[0, 3 : 3 + ues] = 1000, 10_000
        return self

    def run(self, rounds=10, is_playing=True):
        """Return the caps of UEs 1 to 3."""
        context = self.context
        for _ in range(rounds):
            context.signals.post(self.levels, 5, self.rule)
            for tick in range(context.tick + 1, context.tick + 11):
                radio = self.ue_id, self.cqi, self.served_kbps, self.queued_kbit
                unknown = np.full((2, 5), np.nan), np.full((2, 1, 2), np.nan)
                counts = np.array([[3, 2]])
                context.on_indication(Indication(tick, counts, *radio, *unknown, self.levels))
                self.reports = context.after_send()
                if is_playing and tick % 10 == 4:
                    rates = self.wanted_kbps, self.wanted_kbps / 2
                    context.exchange_with_players(np.arange(1, 4), *rates, self.score)
        return context.max_kbps(np.arange(1, 4))


def test_nobody_is_capped_while_nobody_waits():
    assert np.isinf(Gnb().run()).all()


def test_a_worse_channel_and_longer_queues_give_a_lower_cap():
    one, two = Gnb().download().run(), Gnb().download(2).run()

    assert one.tolist() == pytest.approx(TOP * 0.25 ** np.array([0.25, 0.75, 1]))
    assert (two <= one).all()
    assert two[0] < one[0]


def test_only_players_are_capped_and_an_unknown_ue_has_no_answer():
    gnb = Gnb().download()
    gnb.run()

    assert np.array_equal(gnb.context.max_kbps(np.array([4, 99])), [np.inf, np.nan], True)


def test_the_operators_bound_and_pin_hold_for_players():
    gnb = Gnb().download()
    gnb.rule = gnb.rule._replace(highest=np.full(1, 2))
    assert gnb.run().min() == TOP / 2

    gnb.context.signals.pin(np.array([[4, 0]]))
    assert gnb.run(1).tolist() == [TOP / 4] * 3
    assert np.isnan(gnb.reports[-1].intensity).all()


def test_caps_end_with_the_rapps_signal_and_with_the_players_reports():
    gnb = Gnb().download()
    gnb.run()
    gnb.context.signals.withdraw()
    assert np.isinf(gnb.context.caps().max_kbps).all()

    assert np.isinf(gnb.run(3, is_playing=False)).all()


def test_a_guaranteed_rate_is_not_capped_away():
    gnb = Gnb().download()
    sla = Sla(scope(1), Direction.DOWNLINK, Metric.THROUGHPUT, 9000, 0.9, window_ms=100)
    gnb.context.amend([], [sla])

    assert gnb.run().tolist() == [3000] * 3
    gnb.wanted_kbps[2] = 1e9
    assert gnb.run()[:2].tolist() == [3000] * 2


def test_a_cap_follows_its_ue_when_the_order_changes():
    gnb = Gnb().download()
    caps = gnb.run()
    gnb.ue_id, gnb.cqi = gnb.ue_id[[2, 0, 1, 3, 4]], gnb.cqi[[2, 0, 1, 3, 4]]

    assert gnb.run(1, is_playing=False).tolist() == caps.tolist()


@pytest.mark.parametrize("wanted_kbps", [0.0, 1e9])
@pytest.mark.parametrize("score", [-1e6, 1e6])
def test_one_players_lies_move_no_other_cap_and_keep_the_score_among_the_honest(wanted_kbps, score):
    honest, lying = Gnb().download(), Gnb().download()
    lying.wanted_kbps[2], lying.score[2] = wanted_kbps, score

    assert lying.run()[:2].tolist() == honest.run()[:2].tolist()
    assert 3 <= lying.reports[-1].score[0] <= 4


def test_a_round_has_the_players_scores_and_estimates_for_the_other_active_ues():
    gnb = Gnb().download()
    gnb.run()
    report = gnb.reports[-1]

    assert report.score.tolist() == [3.5]
    # The download has a quarter of the cell, and the fifth UE is idle.
    assert report.estimated_score == pytest.approx((3 * 3.5 + 4.5 - 0.8 * 2) / 4)
    assert report.known_load == pytest.approx(TOP / 40_000 * CQI * (1 / 15 + 1 / 4 + 1))
    assert not report.open_loop_load.any()


def test_an_applications_own_score_counts_and_an_unknown_queue_gives_no_estimate():
    gnb = Gnb().download()
    gnb.queued_kbit[0, 3] = np.nan
    gnb.run()
    for key, (number, score) in {
        "on time": (10, 1.0),
        "late": (0, 2.0),
        "outlier": (10, 1e3),
    }.items():
        gnb.context.buffer_scores(
            key, Scores(number, np.zeros(1, dtype=np.int64), np.full(1, score))
        )

    gnb.run(1)

    assert gnb.reports[-1].estimated_score == pytest.approx((3 * 3.5 + 1) / 4)


def test_an_estimate_falls_with_waiting_and_stays_on_the_scale():
    scores = estimated_scores(np.array([0, 1, 0.5, 1, 1]), np.array([0.1, 1, 0.125, 0.25, 0]))

    assert scores.tolist() == pytest.approx([4.5, 4.5, 3.7, 2.9, 1.04], abs=0.005)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-9, 9)), max_size=20))
def test_winsorising_moves_only_each_cells_extremes(pairs):
    cell, value = np.array(pairs, dtype=np.int64).reshape(-1, 2).T

    result = winsorised(cell, value.astype(float))

    for c in set(cell):
        own = np.sort(value[cell == c])
        expected = value[cell == c].clip(own[1], own[-2]) if len(own) > 2 else value[cell == c]
        assert result[cell == c].tolist() == expected.tolist()


def test_players_and_caps_cross_e2_and_bad_values_do_not():
    node = node_info()
    caps = Caps(np.array([3, 1]), np.array([1500.0, 3000.0]))
    signal = Signal(2, np.zeros((1, 2), dtype=np.int64), 5, caps)
    decoded = codec.decode_signal(codec.encode_signal(signal), node).caps
    assert decoded.of(np.array([1, 2, 3, 1]), np.inf).tolist() == [3000, np.inf, 1500, 3000]
    bad = replace(signal, caps=Caps(np.array([1]), np.array([np.nan])))
    with pytest.raises(RefusalError, match="max_kbps"):
        codec.decode_signal(codec.encode_signal(bad), node)

    rates = np.array([[TOP, -1, TOP], [600, 600, 600]])
    players = Players(np.arange(3), *rates, np.array([4, 4, np.nan]))
    per_ue, counts, ids = np.zeros((3, 2, 3)), np.array([[3, 0]]), np.arange(3)
    sent = Indication(9, counts, ids, ids, *per_ue, np.zeros((2, 1, 2)), signal.levels)
    message = codec.encode_indication(replace(sent, players=players))
    received, num_invalid = codec.decode_indication(message, node)
    assert (received.players.ue_id.tolist(), num_invalid) == ([0, 2], 1)
    assert np.array_equal(received.players.score, [4, np.nan], equal_nan=True)


@pytest.mark.parametrize("profile", ["full", "ocudu"])
@pytest.mark.parametrize(("load", "least_gain"), [(0.4, -0.002), (1.5, 0.05)])
def test_the_default_gains_in_a_congested_cell_and_spares_a_quiet_one(profile, load, least_gain):
    default = load_scenario("default")
    scenario = default.model_copy(update={"cells": default.cells * 4, "load": load})
    experiment = Experiment(scenario.with_profile(profile), synthetic_traces(0).traces, 7, 1500)

    on, off = (
        experiment.run(Candidate(make_learner=LEARNERS[name])).world.ground_truth()["mean_score"]
        for name in ("conservative", "off")
    )

    assert on - off > least_gain
