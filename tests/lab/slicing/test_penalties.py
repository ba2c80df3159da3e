import math

import pytest
import torch

from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import ACTION_SIZE, BASE_MARGIN, MARGIN, SCHEDULERS
from tandem_ric.lab.slicing.training.penalties import service_penalty


def penalty(scheduler, margin=0.03, *, target=0.9, demand_share=4.0, pace=1.0, is_delay=0.0):
    observation = dict.fromkeys(FEATURES, 0.0) | {
        "is_delay": is_delay,
        "target": -math.log(1 - target),
        "demand_share": math.log(demand_share),
        "pace": math.log(pace),
    }
    action = torch.zeros(1, ACTION_SIZE)
    action[0, MARGIN] = math.log(margin / BASE_MARGIN)
    action[0, SCHEDULERS.start + scheduler] = 30
    return service_penalty(torch.tensor([list(observation.values())]), action).item()


@pytest.mark.parametrize(
    ("sla", "cheapest"),
    [
        ({}, Scheduler.PROPORTIONAL_FAIR),
        ({"target": 0.99}, Scheduler.ROUND_ROBIN),
        ({"demand_share": 0.5}, Scheduler.ROUND_ROBIN),
        ({"is_delay": 1.0}, Scheduler.ROUND_ROBIN),
    ],
)
def test_each_kind_of_sla_has_a_free_scheduler_and_it_is_never_water_filling(sla, cheapest):
    assert penalty(cheapest, **sla) == pytest.approx(0, abs=1e-6)
    assert penalty(Scheduler.WATER_FILLING, **sla) > 0.005


def test_only_a_strict_guarantee_pays_for_easing_off_when_it_is_ahead():
    # At half pace, a margin of 106% keeps the rate at 1.03 times the guarantee.
    steady, easing = (
        penalty(Scheduler.ROUND_ROBIN, m, target=0.99, pace=0.5) for m in (1.06, 0.03)
    )

    assert steady == pytest.approx(0, abs=1e-6)
    assert easing > 0.1
    assert penalty(Scheduler.PROPORTIONAL_FAIR, 0.03, pace=0.5) == pytest.approx(0, abs=1e-6)
