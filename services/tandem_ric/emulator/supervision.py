"""What passes between the emulator and the `tandem up` that started it, apart from HTTP."""

import os
import threading
from dataclasses import dataclass, field

from pydantic import BaseModel


class Outcome(BaseModel):
    """How a run went, as only the node can know it.

    Attributes:
        ticks: How many were emulated.
        e2_dropped: Whether the E2 connection that the run began with ended before the run did.
    """

    ticks: int
    e2_dropped: bool


@dataclass(frozen=True, slots=True)
class Supervision:
    """By default there is none, and the emulator waits for nobody.

    Attributes:
        permits: One lets the emulator connect, and a second lets it run.
        outcome_fd: The file that takes the `Outcome`.
    """

    permits: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))
    outcome_fd: int | None = None

    def report(self, outcome: Outcome) -> None:
        if self.outcome_fd is not None:
            os.write(self.outcome_fd, outcome.model_dump_json().encode())
