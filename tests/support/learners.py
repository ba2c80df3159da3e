"""An rApp's learner in this process, and the statuses that an xApp would send it."""

import numpy as np

from support.cells import node_info
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import RoundReport, signal_space
from tandem_ric.interfaces.a1.signals import SignalStatus, round_json
from tandem_ric.rapp.state.learner import LearnerSpec, NodeLearner


def node_learner(node=None):
    return NodeLearner(node or node_info(), LearnerSpec("ucb", LEARNERS["ucb"], seed=0))


def signal_status(*sequences, session="s", **status):
    """Return a status with the reports of these numbers, on a node of one cell."""
    space, levels = signal_space(node_info()), np.zeros((1, 2), dtype=int)
    rounds = [round_json(n, RoundReport.plain(space, n, levels, np.ones(1))) for n in sequences]
    body = {"enforceStatus": "ENFORCED", "session": session, "rounds": rounds}
    return SignalStatus.model_validate(body | status)
