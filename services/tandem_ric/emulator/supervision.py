"""Synchronisation between the emulator and the `tandem up` process that started it."""

import os
import threading
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel


class RunOutcome(BaseModel):
    """What the emulator reports to `tandem up` at the end of a run.

    Attributes:
        ticks: How many were emulated.
        ground_truth: As `World.ground_truth` gives it.
        e2_dropped: Whether the E2 connection that the run began with ended before the run did.
    """

    ticks: int
    ground_truth: dict[str, Any]
    e2_dropped: bool


@dataclass(frozen=True, slots=True)
class Supervision:
    """The emulator's link to `tandem up`. With the defaults, the emulator runs without waiting.

    Attributes:
        proceed: Released once to let the emulator connect, and again to let it run.
        outcome_fd: The file descriptor to which the `RunOutcome` is written.
    """

    proceed: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))
    outcome_fd: int | None = None

    def report(self, outcome: RunOutcome) -> None:
        if self.outcome_fd is not None:
            os.write(self.outcome_fd, outcome.model_dump_json().encode())
