import numpy as np
import pytest
import torch

from support.actors import steady_actor
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.networks import Actor
from tandem_ric.lab.slicing.scenarios import random_scenario, with_cells
from tandem_ric.lab.slicing.training.baselines import D4pg, Rmix
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.learner import Learner
from tandem_ric.lab.slicing.training.replay_buffer import ReplayBuffer, n_step_transitions
from tandem_ric.lab.slicing.training.rollout import collect_rollout, with_antithetic_pairs
from tandem_ric.lab.slicing.training.trainer import Trainer
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import synthetic_traces

FIVE = load_scenario("five-slices")
SHIPPED = Model.from_bytes(shipped_model())


def rollout(scenario, traces, **settings):
    rng = np.random.default_rng(0)
    experiment = Experiment(with_antithetic_pairs(scenario, 2, rng), traces, seed=0, ticks=20)
    config = TrainingConfig(episode_ticks=20, **settings)
    return collect_rollout(experiment, steady_actor(), config, rng)


def trained(config, traces, episodes, seed=0, **options):
    trainer = Trainer(config, traces, seed, **options)
    for done in range(episodes):
        trainer.train_episode(progress=done / episodes)
    return trainer.learner.policy.export()


@pytest.mark.parametrize("learner", [Learner, D4pg, Rmix])
def test_it_learns_to_leave_a_wasteful_scheduler(traces, learner):
    before = steady_actor([0, 0, 0, 0, 0, 0.2])  # in proportion to need: most to the weakest UE
    after = trained(TrainingConfig(FIVE), traces, episodes=12, start=before, algorithm=learner)
    test = Experiment(with_cells(FIVE, 16), synthetic_traces(1).traces, seed=1, ticks=300)

    assert (
        evaluate_slicer(test, Duac(after)).shortfall
        < evaluate_slicer(test, Duac(before)).shortfall / 2
    )


@pytest.mark.parametrize("learner", [Learner, D4pg, Rmix])
def test_one_seed_gives_one_model(traces, learner):
    first, again, other = (
        trained(TrainingConfig(FIVE, n_envs=2), traces, 4, seed, algorithm=learner)
        for seed in (0, 0, 1)
    )

    assert first.to_bytes() == again.to_bytes()
    assert not np.array_equal(first.layers[-1][1], other.layers[-1][1])  # the actor did move


def test_torch_and_numpy_take_the_same_actions():
    features = torch.randn(9, len(SHIPPED.metadata["features"]))

    expected = Actor(SHIPPED)(features).detach()
    np.testing.assert_allclose(SHIPPED.act(features.numpy()), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_antithetic_pairs_differ_in_nothing_but_their_noise(traces, seed):
    scenario = random_scenario(np.random.default_rng(seed))
    features = rollout(scenario, traces, action_noise_std=0.0).features

    assert torch.equal(*features.chunk(2, dim=1))


def test_the_buffer_replays_large_errors_more_often_and_corrects_for_it(traces):
    run = rollout(FIVE, traces)
    buffer = ReplayBuffer(TrainingConfig(buffer_size=102))  # under one rollout, and not whole cells
    buffer.add(n_step_transitions(run, run.noise, n_steps=5))
    buffer.update_priorities(torch.arange(102), torch.where(torch.arange(102) < 51, 8.99, 0.99))
    torch.manual_seed(0)
    rows, weights = buffer.sample_prioritised(1, 20_000)
    batch, _ = buffer.sample_cells(50)

    assert (rows < 51).float().mean() == pytest.approx(0.75, abs=0.02)  # √9 to √1
    assert (weights * (rows < 51)).mean() == pytest.approx(0.5, abs=0.02)
    assert batch.target.tolist() == pytest.approx([0.5, 0.75, 0.9, 0.95, 0.99] * 50)
