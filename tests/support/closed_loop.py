"""One cell of closed-loop UEs in sessions that a test starts."""

import numpy as np

from support.cells import CQI, node_info
from tandem_ric.core.radio.applications import CLOSED_LOOP
from tandem_ric.core.radio.cell import CellModel


class Sessions:
    """A slice of one UE for each application. A PRB carries 400 kbit/s until `cqi` is changed."""

    def __init__(self, *applications, prbs=100, seconds=600, kbps=1000.0, buffer_kbit=1480):
        self.node = node_info(slices=len(applications), prbs=prbs)
        kinds = [CLOSED_LOOP[name] for name in applications]
        self.model = CellModel(self.node, np.ones((1, len(kinds)), int), kinds, buffer_kbit)
        self.cqi = np.full(len(kinds), CQI)
        self.start(seconds, kbps)

    def start(self, seconds, kbps):
        """Begin a session on each UE, in which it wants `kbps` both ways."""
        self._end_tick, self._kbps = self.model.tick + 10 * seconds, kbps

    def run(self, seconds):
        """Return the indications."""
        return [self._step() for _ in range(round(10 * seconds))]

    def served_kbps(self, seconds):
        """Run, and return each UE's mean rate, shape (2, U)."""
        return np.mean([each.served_kbps for each in self.run(seconds)], axis=0)

    def scores(self):
        """Run one round, and return its scores."""
        return self.run(1)[-1].scores[0].value

    @property
    def playback(self):
        return self.model.applications.sessions.playback

    def _step(self):
        left = np.full(len(self.cqi), max(self._end_tick - self.model.tick, 0))
        return self.model.step(np.ones((2, 1)) * self._kbps * (left > 0), self.cqi.copy(), left)
