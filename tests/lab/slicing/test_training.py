import numpy as np
import pytest
import torch

from support.actors import steady_actor
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.lab.slicing import episode
from tandem_ric.lab.slicing.evaluation import Trial, sla_capacity
from tandem_ric.lab.slicing.learner import Learner
from tandem_ric.lab.slicing.memory import Memory, n_steps
from tandem_ric.lab.slicing.networks import Actor
from tandem_ric.lab.slicing.planner import planned_capacity
from tandem_ric.lab.slicing.rivals import D4pg, Rmix
from tandem_ric.lab.slicing.scenarios import halves_by_file, random_scenario
from tandem_ric.lab.slicing.training import Course, Trainer
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import synthetic_traces

FIVE = load_scenario("five-slices")
SHIPPED = Model.from_bytes(shipped_model())


def played(scenario, traces):
    rng = np.random.default_rng(0)
    world = World(episode.with_twins(scenario, 2, rng), traces, seed=0, ticks=20)
    return episode.play(world, steady_actor(), 20, rng)


def trained(course, episodes, seed=0, **options):
    trainer = Trainer(course, seed, **options)
    for done in range(episodes):
        trainer.episode(progress=done / episodes)
    return trainer.learner.policy.export()


@pytest.mark.parametrize("learner", [Learner, D4pg, Rmix])
def test_it_learns_to_leave_a_wasteful_scheduler(traces, learner):
    before = steady_actor([0, 0, 0, 0, 0, 0.2])  # in proportion to need: most to the weakest UE
    after = trained(Course(traces, FIVE), episodes=12, start=before, make_learner=learner)
    trial = Trial(FIVE, synthetic_traces(1).traces, seed=1, cells=16, ticks=300)

    assert trial.run(Duac(after)).shortfall < trial.run(Duac(before)).shortfall / 2


@pytest.mark.parametrize("learner", [Learner, D4pg, Rmix])
def test_one_seed_gives_one_model(traces, learner, monkeypatch):
    monkeypatch.setattr("tandem_ric.lab.slicing.training.EPISODE_CELLS", 2)
    first, again, other = (
        trained(Course(traces, FIVE), 4, seed, make_learner=learner) for seed in (0, 0, 1)
    )

    assert first.to_bytes() == again.to_bytes()
    assert not np.array_equal(first.layers[-1][1], other.layers[-1][1])  # the actor did move


def test_torch_and_numpy_take_the_same_actions():
    features = torch.randn(9, len(SHIPPED.metadata["features"]))

    expected = Actor(SHIPPED)(features).detach()
    np.testing.assert_allclose(SHIPPED.act(features.numpy()), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_twins_differ_in_nothing_but_their_noise(traces, seed, monkeypatch):
    monkeypatch.setattr(episode, "NOISE", 0.0)
    features = played(random_scenario(np.random.default_rng(seed)), traces).features

    assert torch.equal(*features.chunk(2, dim=1))


def test_memory_replays_surprises_more_often_and_corrects_for_it(traces):
    run = played(FIVE, traces)
    memory = Memory(capacity=102)  # fewer than the episode's rows, and not whole cells
    memory.add(n_steps(run, run.noise))
    memory.reprioritise(torch.arange(102), torch.where(torch.arange(102) < 51, 8.99, 0.99))
    torch.manual_seed(0)
    rows, weights = memory.sample_by_priority(1, 20_000)
    steps, _ = memory.sample_cells(50)

    assert (rows < 51).float().mean() == pytest.approx(0.75, abs=0.02)  # √9 to √1
    assert (weights * (rows < 51)).mean() == pytest.approx(0.5, abs=0.02)
    assert steps.target.tolist() == pytest.approx([0.5, 0.75, 0.9, 0.95, 0.99] * 50)


def test_the_shipped_model_lies_between_the_rule_and_the_planner(traces):
    trial = Trial(FIVE, halves_by_file(traces)[1], seed=5, cells=4, ticks=300)
    rule, shipped = sla_capacity(trial, PriorityRule), sla_capacity(trial, lambda: Duac(SHIPPED))

    assert 1.05 * rule < shipped < planned_capacity(trial)


def test_the_shipped_model_meets_the_papers_measure_without_starving_weak_ues(traces):
    trial = Trial(FIVE, halves_by_file(traces)[1], seed=5, cells=20, ticks=500)
    rule, shipped = trial.run(PriorityRule()), trial.run(Duac(SHIPPED))

    assert (shipped.exceeded >= shipped.target).all()
    assert shipped.weak_ue_kbps() >= rule.weak_ue_kbps()


def test_weak_ues_are_found_in_their_own_slice(traces):
    outcome = Trial(FIVE, traces, seed=0, cells=2, ticks=5).run(PriorityRule())
    outcome = outcome._replace(ue_kbps=100.0 * np.arange(30))  # three UEs a slice, cell by cell

    assert outcome.weak_ue_kbps() == pytest.approx(145)
    assert outcome.weak_ue_kbps(in_slice=4) == pytest.approx(1225)
