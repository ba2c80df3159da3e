import numpy as np
import pytest

from slicers.measures import GuardShare, UeRates, highest_load, sla_capacity
from slicers.planner import can_meet, planned_capacity
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.guard import guarded_duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.scenarios import halves_by_file, with_cells
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import synthetic_traces

SHIPPED = Duac(Model.from_bytes(shipped_model()))


def five_slices(cells, ticks):
    traces = halves_by_file(synthetic_traces(0).traces)[1]
    return Experiment(with_cells(load_scenario("five-slices"), cells), traces, 5, ticks)


@pytest.mark.parametrize(("edge", "found"), [(0.31, 0.31), (0.9, 0.9), (1.7, 1.7), (-1, 0)])
def test_the_search_finds_the_load_where_slack_ends(edge, found):
    assert highest_load(lambda load: edge - load) == pytest.approx(found)


@pytest.mark.parametrize(("target", "possible"), [([0.75, 0.75], True), ([0.8, 0.75], False)])
def test_the_planner_shares_out_windows_that_fit_only_one_slice(target, possible):
    subsets = np.array([[1, 0], [0, 1], [1, 1]], dtype=bool)
    fits = np.array([[True, True, True], [True, True, False]])

    assert can_meet(fits, subsets, np.array(target)) is possible


def test_the_shipped_model_lies_between_the_rule_and_the_planner():
    experiment = five_slices(cells=4, ticks=300)
    rule, shipped = sla_capacity(experiment, PriorityRule()), sla_capacity(experiment, SHIPPED)

    assert 1.05 * rule < shipped < planned_capacity(experiment)


def test_the_shipped_model_meets_the_papers_measure_without_starving_weak_ues():
    experiment, rule_rates, shipped_rates = five_slices(cells=20, ticks=500), UeRates(), UeRates()
    evaluate_slicer(experiment, PriorityRule(), rule_rates)
    shipped = evaluate_slicer(experiment, SHIPPED, shipped_rates)

    assert (shipped.exceeded >= shipped.target).all()
    assert shipped_rates.weak_ue_kbps() >= rule_rates.weak_ue_kbps()


def test_weak_ues_are_found_in_their_own_slice():
    def set_rates(simulation):  # three UEs a slice, cell by cell
        simulation.controller.latest.usage.indication.served_kbps[0] = 100.0 * np.arange(30)

    rates = UeRates()
    evaluate_slicer(five_slices(cells=2, ticks=5), PriorityRule(), set_rates, rates)

    assert rates.weak_ue_kbps() == pytest.approx(145)
    assert rates.weak_ue_kbps(in_slice=4) == pytest.approx(1225)


def test_without_a_model_the_guard_takes_every_decision():
    guard = GuardShare()
    evaluate_slicer(five_slices(cells=2, ticks=5), guarded_duac(None), guard)

    assert guard.share == 1
