"""Signal learners by the names that `--signals` takes."""

from collections.abc import Callable

import numpy as np

from tandem_ric.core.signals.baselines import Fixed, PaperOlas, Random, Ucb
from tandem_ric.core.signals.conservative import Conservative
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.rounds import SignalLearner, SignalSpace
from tandem_ric.core.topology import NodeInfo

MakeLearner = Callable[[SignalSpace, np.random.Generator], SignalLearner]


def learner_rng(seed: int, node: NodeInfo) -> np.random.Generator:
    """Return a generator that differs between nodes, so that their trials are independent."""
    return np.random.default_rng([seed, *node.node_id.encode()])


LEARNERS: dict[str, MakeLearner] = {
    "conservative": Conservative,
    "olas": lambda space, rng: Olas(space),
    "olas-no-gash": lambda space, rng: Olas(space, gash=False),
    "olas-paper": lambda space, rng: PaperOlas(space),
    "ucb": lambda space, rng: Ucb(space),
    "random": Random,
    "fixed": lambda space, rng: Fixed(rng.integers(space.levels, size=space[:2])),
    "off": lambda space, rng: Fixed(np.zeros(space[:2], dtype=np.int64)),
}
