"""One node's signals: which one is to be in force, and the rounds that the rApp has yet to see."""

import dataclasses
from collections import deque

import numpy as np

from tandem_ric.core.arrays import Ints
from tandem_ric.core.messages import SIGNAL_LIFETIME_ROUNDS, Signal
from tandem_ric.core.signals.rounds import CapRule, RoundReport
from tandem_ric.core.topology import NodeInfo

# Design limit on memory: an rApp that misses notifications can catch up on this many reports.
KEPT_REPORTS = 32


class SignalState:
    """Holds the next signal to send. A newer one replaces it, so a slow node builds no queue.

    Levels are given with shape (C, 2), or (1, 2) for all cells alike.

    Attributes:
        round: The first round that has not ended.
        sequence: How many reports there have been.
        pinned: The levels of an A1 signal policy with no lifetime, which override the rApp's.
        is_due: Whether there is a signal to send.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._shape = (len(node.cell_numbers), 2)
        self.round = self.sequence = 0
        self.pinned: Ints | None = None
        self._posted = self._no_levels = np.zeros((1, 2), dtype=np.int64)
        self._posted_rule: CapRule | None = None
        self._posted_until = 0
        self._reports: deque[RoundReport] = deque(maxlen=KEPT_REPORTS)
        self.is_due = False

    @property
    def expired(self) -> bool:
        """Whether the rApp's signal has run out."""
        return self.round >= self._posted_until

    @property
    def is_pinned(self) -> bool:
        return self.pinned is not None

    @property
    def levels(self) -> Ints:
        """The levels for the next round that starts, shape (C, 2)."""
        posted = self._no_levels if self.expired else self._posted
        return np.broadcast_to(posted if self.pinned is None else self.pinned, self._shape).copy()

    @property
    def cap_rule(self) -> CapRule | None:
        """The rApp's rule for players, while its signal is the one in force."""
        return None if self.expired or self.is_pinned else self._posted_rule

    def post(self, levels: Ints, valid_rounds: int, cap_rule: CapRule | None = None) -> None:
        """Take the rApp's signal."""
        cells = self._shape[0]
        self._posted_rule = cap_rule and CapRule._make(np.resize(x, cells) for x in cap_rule)
        self._posted, self._posted_until = levels, self.round + valid_rounds
        self.is_due |= not self.is_pinned

    def withdraw(self) -> None:
        self.post(self._no_levels, valid_rounds=0)

    def pin(self, levels: Ints | None) -> None:
        """Set the operator's levels, or with None return to the rApp's."""
        self.is_due |= not np.array_equal(levels, self.pinned)  # type: ignore[arg-type]
        self.pinned = levels

    def advance(self, round_number: int) -> None:
        """Move on to the first round that has not ended."""
        if self.sequence == 0 and round_number > self.round + 1:
            # A node that reconnects is far past the round 0 that its first signal assumed.
            self._posted_until += round_number - self.round
        self.is_due |= round_number != self.round and self.is_pinned
        self.round = round_number

    def keep(self, reports: list[RoundReport]) -> None:
        """Store reports for the rApp. Only the newest keeps its region, which is large."""
        for report in reports:
            if self._reports and self._reports[-1].region:
                self._reports[-1] = dataclasses.replace(self._reports[-1], region=None)
            self._reports.append(report)
            self.sequence += 1

    def reports_after(self, sequence: int) -> list[tuple[int, RoundReport]]:
        """Return the kept reports that follow one, each with its sequence number."""
        numbered = enumerate(self._reports, self.sequence - len(self._reports) + 1)
        return [(number, report) for number, report in numbered if number > sequence]

    def take(self) -> Signal | None:
        """Return the signal that is due, once."""
        if not self.is_due:
            return None
        self.is_due = False
        # A pin expires too, so that it cannot outlive a dead xApp. It is renewed in each round.
        rounds = SIGNAL_LIFETIME_ROUNDS if self.is_pinned else self._posted_until - self.round
        return Signal(self.round, self.levels, max(rounds, 1))
