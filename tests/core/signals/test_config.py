import dataclasses
import functools

import numpy as np
import pytest

from tandem_ric.core.signals.config import OlasConfig
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace
from tandem_ric.errors import InputError

SPACE = SignalSpace(cells=2, resources=2, levels=5)
EVERY_LEVEL = np.ones(SPACE, dtype=bool)
UTILITY = np.array([0.1, 0.3, 0.2, 0.9, 0.4])
OTHER_VALUES = {
    "exploration_horizon": 0,
    "horizon_growth_scores": 0.01,
    "cautious_rounds": 1,
    "prior_variances": (1, 1, 1, 1),
    "backlog_variance": 1,
    "noise_share": 1,
    "hyperprior_weight": 20,
    "memory_rounds": 10,
    "drift_rate": 1,
    "drift_limit": 0.05,
    "rounds_kept": 20,
    "discount": 0,
    "support_rate": 0,
    "step_support": 20,
    "utility_support": 20,
    "cut_free_rounds": 1000,
    "cut_free_period": 10,
}


@functools.cache
def beliefs(config):
    """Play rounds with backlogs and a change point, under cuts on a utility and on a step."""
    learner, rng = Olas(SPACE, config=config), np.random.default_rng(0)
    normals = np.array([[0, 0, 0, 1, 0], [0, 0, -1, 1, 0]])[:, None].repeat(2, axis=1)
    precision = 25.0 * normals[..., None] * normals[..., None, :]
    for t in range(80):
        levels, backlog = learner.propose(EVERY_LEVEL).levels, rng.random((2, 2, 2))
        score = UTILITY[levels].sum(axis=1) - backlog[:, 0].sum(axis=1) + rng.normal(0, 0.1, 2)
        report = RoundReport.plain(SPACE, t, levels, score + 3 * (t >= 50) * np.array([0, 1]))
        cuts = {"cut_precision": precision, "cut_moment": precision @ UTILITY}
        learner.learn(dataclasses.replace(report, backlog=backlog, **cuts))
    return learner.beliefs().mean


@pytest.mark.parametrize("field", [field.name for field in dataclasses.fields(OlasConfig)])
def test_every_field_changes_what_is_learned(field):
    base = OlasConfig(drift_limit=0.3)  # so that the change point is found in so few rounds
    changed = dataclasses.replace(base, **{field: OTHER_VALUES[field]})

    assert not np.allclose(beliefs(changed), beliefs(base))


@pytest.mark.parametrize(("cautious_rounds", "highest"), [(6, 1), (2, 2), (1, 4)])
def test_cautious_rounds_bound_the_second_rounds_level(cautious_rounds, highest):
    learner = Olas(SPACE, config=OlasConfig(cautious_rounds=cautious_rounds))
    learner.learn(RoundReport.plain(SPACE, 0, np.zeros((2, 2), dtype=int), np.ones(2)))

    assert learner.propose(EVERY_LEVEL).levels.max() == highest


def test_the_effective_number_of_scores_settles_at_the_memory():
    learner = Olas(SPACE, gash=False, config=OlasConfig(memory_rounds=4))
    for t in range(50):
        learner.learn(RoundReport.plain(SPACE, t, np.zeros((2, 2), dtype=int), np.ones(2)))

    np.testing.assert_allclose(learner.state["scores"], 4, rtol=1e-5)  # Σ 0.75^n


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("exploration_horizon", -1),
        ("exploration_horizon", np.inf),
        ("cautious_rounds", 0),
        ("memory_rounds", 0.5),
        ("discount", 1.1),
        ("noise_share", np.nan),
        ("prior_variances", (1, 1, 1)),
        ("prior_variances", (1, 1, 1, 0)),
    ],
)
def test_a_value_out_of_range_is_refused_by_name(field, value):
    with pytest.raises(InputError, match=f"^{field} must be"):
        OlasConfig(**{field: value})
