import numpy as np
import pytest
import torch

from tandem_ric.lab.slicing.evaluation import discounted_returns
from tandem_ric.lab.slicing.training import utilities
from tandem_ric.lab.slicing.training.distribution import ATOMS, MET, n_step_target, project
from tandem_ric.lab.slicing.training.gradient import advantages

# Z is 0.5 in a tenth of windows, 1 in half and 2 in the rest.
THREE_ATOMS, PROBS = torch.tensor([0.5, 1.0, 2.0]), torch.tensor([0.1, 0.5, 0.4])
EVERY_UTILITY = {**utilities.UTILITIES, "alpha-fair": utilities.alpha_fair(2)}


def test_projection_keeps_the_mean_and_never_turns_a_miss_into_a_hit():
    coverage = torch.tensor([0.0, 0.37, 0.9999, 1.0, 1.5, 7.0])
    probs = project(coverage)

    assert (probs @ ATOMS).tolist() == pytest.approx([0, 0.37, ATOMS[MET - 1].item(), 1, 1.5, 2])
    assert probs[:, MET:].sum(1).tolist() == pytest.approx([0, 0, 0, 1, 1, 1])


def test_a_target_bootstraps_only_while_its_window_is_open():
    later = torch.full((2, len(ATOMS)), 1 / len(ATOMS))
    target = n_step_target(torch.tensor([True, False]), torch.ones(2), later)

    assert target[:, MET].tolist() == pytest.approx([1, 1 / 51])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("probability", 0.895),  # 0.9, less 0.1 of the mean shortfall 0.05
        ("log-surplus", np.log(0.095)),
        ("root-surplus", np.sqrt(0.095)),
        ("mean", 1.35),
        ("quantile", 1.0),
        ("cvar", 0.75),  # the worst fifth is half 0.5 and half 1
        ("prospect", 0.4 - 0.1 * 2.25 * 0.5**0.88),
        ("alpha-fair", -(0.1 / 0.5 + 0.5 + 0.4 / 2)),
    ],
)
def test_utilities_by_hand(name, value):
    found = EVERY_UTILITY[name](THREE_ATOMS, PROBS, torch.tensor(0.8))

    assert found.item() == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize("name", EVERY_UTILITY)
def test_every_utility_still_rises_far_below_the_sla(name):
    worse, better = project(torch.tensor([0.1, 0.3]))
    target = torch.tensor(0.99)

    assert EVERY_UTILITY[name](ATOMS, better, target) > EVERY_UTILITY[name](ATOMS, worse, target)


def test_noise_is_credited_with_its_own_period_and_less_with_what_follows():
    credit = advantages(torch.tensor([1.0, 2, 4, 8]), torch.tensor([0, 0, 1, 1]), gae_lambda=0.8)

    assert credit.tolist() == pytest.approx([3 + 0.8 * 4 + 0.64 * 8] * 2 + [12] * 2)


def test_the_papers_return_is_a_rate():
    rates = np.ones(200)
    rates[1] = 0

    assert discounted_returns(rates)[:3] == pytest.approx([1 - 0.05 * 0.95, 0.95, 1])
