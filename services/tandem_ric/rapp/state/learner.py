"""One node's learner, under the operator's overrides. It does no I/O."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Arrays
from tandem_ric.core.control.summary import number_or_none
from tandem_ric.core.signals.agent import SignalAgent
from tandem_ric.core.signals.registry import MakeLearner, learner_rng
from tandem_ric.core.signals.rounds import Proposal, SignalLearner, signal_space
from tandem_ric.core.topology import Direction, NodeInfo
from tandem_ric.interfaces.a1.signals import SignalStatus, parse_round
from tandem_ric.interfaces.sdl.records import Record, UnreadableError, pack_rows, unpack_row
from tandem_ric.rapp.state.gain import cell_gains, interval_json, node_gain, trial_views
from tandem_ric.rapp.state.overrides import Overrides

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LearnerSpec:
    """Which learner the rApp runs."""

    name: str
    make: MakeLearner
    seed: int

    def start(self, node: NodeInfo) -> SignalLearner:
        return self.make(signal_space(node), learner_rng(self.seed, node))


class Cursor(Record):
    """The last report learned from. It is stored with the state, so none is learned twice.

    Attributes:
        session, sequence: The E2 session of that report, and its number in it.
        mark, saves: Which lease stored this, and how often the node's state has been saved.
    """

    session: str | None = None
    sequence: int = 0
    mark: str = ""
    saves: int = 0


class NodeLearner:
    """A `SignalAgent` for all of a node's cells, with what the rApp adds: overrides and storage.

    Attributes:
        state_name: What stands for the node in the keys of its state.
        rounds: How many scores each cell has learned from, shape (C,).
        num_learned, num_missed: Reports with a score, and lost ones, since this object was made.
        unreadable: Why a cell's stored state could not be restored, by the cell's index. Such a
            cell learns in memory only, until it is reset.
    """

    def __init__(self, node: NodeInfo, spec: LearnerSpec, state_name: str | None = None) -> None:
        self.node, self._spec = node, spec
        self.state_name = state_name or node.node_id
        self.agent = SignalAgent(spec.start(node), signal_space(node))
        self.cursor = Cursor()
        self.overrides = Overrides()
        cells = len(node.cell_numbers)
        self.rounds, self._reset_at_us = np.zeros((2, cells), dtype=np.int64)
        self.score = np.full(cells, np.nan)
        self.num_learned = self.num_missed = 0
        self.unreadable: dict[int, str] = {}
        self.unsaved = False
        self._proposal: Proposal | None = None
        self.apply_overrides(self.overrides)

    def state_keys(self) -> list[str]:
        """Learners of another kind or size have keys of their own, so none overwrites another."""
        stem = f"state/{self._spec.name}/{self.node.num_levels}/{self.state_name}"
        return [f"{stem}/{cell}" for cell in self.node.cell_numbers]

    def restore(self, stored: Mapping[str, bytes], overrides: Overrides) -> None:
        """Take each cell's stored state, and then the overrides."""
        for index, key in enumerate(self.state_keys()):
            try:
                if key in stored:
                    self._restore_cell(index, key, stored[key])
            except UnreadableError as error:
                self.unreadable[index] = str(error)
                # Only a reset from now on may replace it.
                self._reset_at_us[index] = overrides.of(self.node.cell_numbers[index]).reset_at_us
                log.error("%s; it is left as it is until the cell is reset", error)
        self.apply_overrides(overrides)

    def _stored_arrays(self) -> Arrays:
        return {
            **self.agent.learner.state,
            "cell.rounds": self.rounds,
            "cell.reset_at_us": self._reset_at_us,
        }

    def _restore_cell(self, index: int, key: str, data: bytes) -> None:
        row, kept = unpack_row(key, data), self._stored_arrays()
        if {n: a.shape for n, a in row.items()} != {n: a.shape[1:] for n, a in kept.items()}:
            raise UnreadableError(f"stored {key!r} does not fit learner {self._spec.name!r}")
        for name, values in row.items():
            kept[name][index] = values

    def snapshot(self) -> dict[str, bytes]:
        """Return each cell's state under its key, but for cells that are `unreadable`."""
        rows = enumerate(zip(self.state_keys(), pack_rows(self._stored_arrays()), strict=True))
        return {key: row for index, (key, row) in rows if index not in self.unreadable}

    def apply_overrides(self, overrides: Overrides) -> None:
        """Bound each cell's levels, and reset the cells that were newly told to."""
        cells = [overrides.of(cell) for cell in self.node.cell_numbers]
        asked_at_us = np.array([cell.reset_at_us for cell in cells])
        if (forget := asked_at_us > self._reset_at_us).any():
            for name, blank in self._spec.start(self.node).state.items():
                self.agent.learner.state[name][forget] = blank[forget]
            self.rounds[forget] = 0
            self._reset_at_us[forget] = asked_at_us[forget]
            self.unsaved = True
            self.unreadable = {i: why for i, why in self.unreadable.items() if not forget[i]}
        bounds = np.minimum([cell.bounds for cell in cells], self.node.num_levels - 1)
        self.agent.lowest, self.agent.highest = bounds[:, 0], bounds[:, 1]
        self._paused = np.array([cell.mode == "paused" for cell in cells])
        self.overrides, self._proposal = overrides, None

    def skips_reports(self, status: SignalStatus) -> bool:
        """Whether reports are missing between the last one learned and those in `status`."""
        return bool(status.rounds) and status.rounds[0].sequence > self._last_learned_in(status) + 1

    def _last_learned_in(self, status: SignalStatus) -> int:
        return self.cursor.sequence if status.session == self.cursor.session else 0

    def learn(self, status: SignalStatus) -> bool:
        """Learn from the reports that are new, and return whether there were any."""
        entries = [
            entry for entry in status.rounds if entry.sequence > self._last_learned_in(status)
        ]
        for entry in entries:
            if len(entry.score) != len(self.score):
                return False  # the node came back with other cells, and gets a new learner
            report = parse_round(entry)
            score = np.where(self._paused, np.nan, report.score)
            self.agent.learn(dataclasses.replace(report, score=score))
            self.rounds += ~np.isnan(score)
            self.score = report.score
            self.num_learned += not np.isnan(score).all()
            self.num_missed += entry.sequence - self._last_learned_in(status) - 1
            self.cursor = Cursor(session=status.session, sequence=entry.sequence)
            self._proposal, self.unsaved = None, True
        return bool(entries)

    def proposal(self) -> Proposal:
        """Return the signal to post. It changes only with new reports or overrides."""
        if self._proposal is None:
            self._proposal = self.agent.propose()
        return self._proposal

    def views(self, indices: range) -> list[dict[str, Any]]:
        """Describe cells. Pairs are [downlink, uplink]."""
        beliefs, levels = self.agent.learner.beliefs(), self.proposal().levels
        gains = cell_gains(self.agent.learner, len(levels))
        of_node = interval_json(node_gain(self.agent.learner))
        return [
            {
                "node_id": self.node.node_id,
                "cell": (cell := self.node.cell_numbers[index]),
                "learner": self._spec.name,
                "mode": self.overrides.of(cell).mode,
                "levels": levels[index].tolist(),
                "num_levels": self.node.num_levels,
                "lowest": self.agent.lowest[index].tolist(),
                "highest": self.agent.highest[index].tolist(),
                "rounds": int(self.rounds[index]),
                "last_score": number_or_none(self.score[index]),
                "unreadable_state": self.unreadable.get(index),
                "gain": interval_json(gains, index),
                "node_gain": of_node,
                "trials": trials,
                "beliefs": beliefs
                and {
                    way.name.lower(): {
                        name: list(map(number_or_none, values[index, way]))
                        for name, values in beliefs._asdict().items()
                    }
                    for way in Direction
                },
            }
            for index, trials in zip(indices, trial_views(self.agent.learner, indices), strict=True)
        ]
