"""A scenario on each node profile, through the Python API."""

import numpy as np
import pytest

from tandem_ric.core.slicing.rules import NoRic
from tandem_ric.errors import InputError
from tandem_ric.interfaces.e2.setup import decode_setup, encode_setup
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.slicing.scenarios import with_cells
from tandem_ric.scenario.digest import scenario_digest
from tandem_ric.scenario.spec import CellSpec, load_scenario
from tandem_ric.scenario.world import World, describe_node
from tandem_ric.traces import synthetic_traces

TRACES = synthetic_traces(0).traces
FIVE_SLICES = load_scenario("five-slices").with_profile("ocudu")


def test_a_profile_outlasts_other_changes_and_leaves_the_original_alone():
    scenario = load_scenario("default")

    changed = with_cells(scenario.with_profile("ocudu").at_load(2), 3)

    assert (scenario.node_profile, changed.node_profile) == ("full", "ocudu")


def test_an_unknown_profile_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"there are full, ocudu\); did you mean 'ocudu'"):
        load_scenario("default").with_profile("ocdu")


def test_stored_state_of_one_profile_is_not_the_others_and_full_keeps_its_digest():
    full, ocudu = (load_scenario("bursty").with_profile(name) for name in ("full", "ocudu"))

    assert scenario_digest(full) == "54e7f1a20ae63786"  # as stored before there were profiles
    assert scenario_digest(full) != scenario_digest(ocudu)


def test_the_node_declares_over_e2_what_a_du_has():
    node = decode_setup(encode_setup(describe_node(FIVE_SLICES), 1))

    assert node.capabilities.measures == {"CQI", "BUFFER", "DELAY"}
    assert node.capabilities.controls == {"QUOTA", "MAX_PRBS", "RATE_LIMIT"}
    assert np.array_equal(node.rrm_policy.configured, [[[0] * 5], [[100] * 5]])
    assert node.rrm_policy.per_cell
    assert node.rrm_policy.is_settable.all()


def test_both_profiles_meet_the_same_channels_and_guarantees():
    full, ocudu = (World(FIVE_SLICES.with_profile(p), TRACES, 1, 50) for p in ("full", "ocudu"))

    assert full.slas == ocudu.slas
    assert all(np.array_equal(full.step().cqi, ocudu.step().cqi) for _ in range(50))


def test_the_controller_keeps_more_windows_than_no_ric_on_unequal_directions():
    scenario = FIVE_SLICES.model_copy(update={"cells": [CellSpec(dl_prbs=273, ul_prbs=51)]})
    experiment = Experiment(scenario, TRACES, seed=0, ticks=300)

    ric, no_ric = (
        experiment.run(candidate).controller.attainment.met.sum()
        for candidate in (Candidate(), Candidate(NoRic))
    )

    assert ric > no_ric


def test_a_guarantee_above_the_cells_peak_is_missed_and_not_left_out():
    controller = Experiment(FIVE_SLICES.at_load(20), TRACES, 0, 30).run(Candidate()).controller

    assert controller.objectives.has_sla.sum() == 5
    assert not controller.attainment.met.any()
