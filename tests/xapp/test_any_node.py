"""The status over A1, for seeded mixes of nodes that lack, refuse and skip ticks."""

from contextlib import ExitStack

import numpy as np
import pytest

from support.cells import node_info
from support.nodes import Toy, connected, lacking, refuse
from support.policies import allocation, put, sla_target, status, tail_sla
from support.reports import fulfilment
from tandem_ric.core.capabilities import ControlKind, MeasurementKind
from tandem_ric.interfaces.a1.types import ALLOCATION, SLA_TARGET, TAIL_SLA

# Each policy, and what a node must have for it.
POLICIES = {
    TAIL_SLA: (tail_sla(maxDelayMs=20, windowMs=100), {"QUOTA", "CQI", "DELAY"}),
    SLA_TARGET: (sla_target(2, maxDlThptPerSlice=50_000), {"RATE_LIMIT"}),
    ALLOCATION: (allocation(maxPrbRatio=60), {"MAX_PRBS"}),
}


@pytest.mark.parametrize("seed", range(16))
def test_enforced_means_that_every_node_in_scope_applied_a_control(xapp, seed):
    rng, toys = np.random.default_rng(seed), []
    for type_id, (policy, _) in POLICIES.items():
        put(xapp, type_id, policy)
    with ExitStack() as stack:
        for number in range(rng.integers(1, 3)):
            missing = {kind for kind in (*MeasurementKind, *ControlKind) if rng.random() < 0.15}
            toy = Toy(lacking(*missing, node=node_info(f"n{number}", (number,))))
            toy.missing, toy.sends["delay_ms"] = missing, rng.choice([np.nan, -1, 5])
            if rng.random() < 0.25:
                toy.apply = refuse
            toys.append(stack.enter_context(connected(xapp, toy)))
        for toy in toys * 4:
            toy.run(2)
            toy.tick += int(rng.integers(12))

        for type_id, (_, needs) in POLICIES.items():
            is_applied = all(toy.controls and not needs & toy.missing for toy in toys)
            assert (status(xapp, type_id) == "ENFORCED") == is_applied
        needs = POLICIES[TAIL_SLA][1]
        is_shown = all(toy.sends["delay_ms"] == 5 and not needs & toy.missing for toy in toys)
        assert (fulfilment(xapp)["state"] == "MET") == is_shown
