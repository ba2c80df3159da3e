import numpy as np
import pytest

from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.slicing.rules import Even, NoRic, PriorityRule
from tandem_ric.errors import PluginError
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import synthetic_traces


@pytest.fixture(scope="module")
def experiment():
    return Experiment(load_scenario("bursty"), synthetic_traces(0).traces, seed=0, ticks=30)


def served_kbps(experiment, candidate):
    rows = []
    experiment.run(candidate, lambda run: rows.append(run.controller.latest.usage.served_kbps))
    return np.array(rows)


@pytest.mark.parametrize("slicer", [PriorityRule, NoRic])
def test_leaving_out_the_learner_serves_the_same_as_sending_no_signal(experiment, slicer):
    without = served_kbps(experiment, Candidate(slicer))

    assert len(without) == experiment.ticks
    assert np.array_equal(without, served_kbps(experiment, Candidate(slicer, LEARNERS["off"])))


def test_a_plug_in_that_makes_no_learner_is_not_taken_for_having_none(experiment):
    with pytest.raises(PluginError, match="returned None"):
        experiment.start(Candidate(make_learner=lambda space, rng: None))


def test_claims_from_outside_take_the_place_of_the_slicers(experiment):
    simulation, rows = experiment.start(Candidate(PriorityRule)), []
    for _ in range(experiment.ticks):
        usage = simulation.measure()
        simulation.decide(usage, Even().claim(usage, simulation.controller.attainment))
        rows.append(usage.served_kbps)

    assert np.array_equal(rows, served_kbps(experiment, Candidate(Even)))
    assert not np.array_equal(rows, served_kbps(experiment, Candidate(PriorityRule)))
