"""The rApp's Prometheus metrics."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prometheus_client import Counter

from tandem_ric.core.signals.switchback import Interval
from tandem_ric.core.topology import Direction, NodeInfo
from tandem_ric.interfaces.http.exposition import Family, label_sets
from tandem_ric.rapp.state.gain import cell_gains
from tandem_ric.rapp.state.learner import NodeLearner

POSTS = Counter("tandem_rapp_signals_posted", "Signal policies that the xApp accepted.")
POLLS = Counter("tandem_rapp_polls", "Status requests made for want of a notification.")
A1_FAILURES = Counter("tandem_rapp_a1_failures", "A1 calls that failed or were refused.")


def _belief_in_choice(learner: NodeLearner, field: str) -> NDArray[Any]:
    levels = learner.proposal().levels
    if not (beliefs := learner.agent.learner.beliefs()):
        return np.full(levels.shape, np.nan)
    return np.take_along_axis(getattr(beliefs, field), levels[..., None], axis=2)[..., 0]


def _cell_gains(learner: NodeLearner) -> Interval:
    return cell_gains(learner.agent.learner, len(learner.rounds))


_FAMILIES: dict[Family, Callable[[NodeLearner], NDArray[Any]]] = {
    Family("tandem_rapp_rounds_learned_total", "Reports on rounds that were learned from."): (
        lambda learner: np.array(learner.num_learned)
    ),
    Family("tandem_rapp_rounds_missed_total", "Reports that were gone before they were read."): (
        lambda learner: np.array(learner.num_missed)
    ),
    Family(
        "tandem_learner_rounds", "Scores that the cell has learned from since its last reset."
    ): (lambda learner: learner.rounds),
    Family("tandem_learner_level", "The level chosen for the next round."): (
        lambda learner: learner.proposal().levels
    ),
    Family(
        "tandem_learner_expected_gain", "The score that this level should add over no signal."
    ): (lambda learner: _belief_in_choice(learner, "mean")),
    Family("tandem_learner_gain_deviation", "The standard deviation of that gain."): (
        lambda learner: _belief_in_choice(learner, "deviation")
    ),
    Family("tandem_signal_gain", "The cell's mean score less that with no signal, by trials."): (
        lambda learner: _cell_gains(learner).mean
    ),
    Family("tandem_signal_gain_low", "The lower end of that gain's 90% interval."): (
        lambda learner: _cell_gains(learner).low
    ),
    Family("tandem_signal_gain_high", "Its upper end."): lambda learner: _cell_gains(learner).high,
}


@lru_cache(maxsize=4096)
def _labels(node: NodeInfo, rank: int) -> list[str]:
    ways = [way.name.lower() for way in Direction]
    axes = ("node", [node.node_id]), ("cell", node.cell_numbers), ("direction", ways)
    return label_sets(**dict(axes[: rank + 1]))


def expose_learners(learners: Sequence[NodeLearner]) -> Iterator[str]:
    for family, read in _FAMILIES.items():
        series = ((learner.node, read(learner)) for learner in learners)
        yield from family.expose((_labels(node, values.ndim), values) for node, values in series)
