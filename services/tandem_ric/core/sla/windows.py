"""Judging one window of an SLA from what was measured in it."""

from enum import IntEnum

import numpy as np

from tandem_ric.core.arrays import kernel
from tandem_ric.core.usage import Unknown

# The coverage from which a window is met, with a numerical tolerance.
MET_COVERAGE = 1 - 1e-6  # 1, but for rounding


class Window(IntEnum):
    """What became of a window. Only `MET` and `MISSED` are judged."""

    OPEN = 0
    MET = 1
    MISSED = 2
    VOID = 3  # it began before its SLA, or had no data that could be late
    UNMEASURED = 4  # served rates or whole ticks are missing
    CENSORED = 5  # it may have been missed, and the demand or delay that would tell is missing


@kernel
def judge_rate(served: float, promised: float, wanted: float, unknown: int) -> tuple[int, float]:
    """Return a throughput SLA's `Window`, and its coverage served / min(promised, wanted).

    Args:
        served, promised, wanted: Totals over the window, in one unit.
        unknown: The bits of `Unknown` that any of its ticks had.
    """
    if unknown & Unknown.SERVED.value:
        return Window.UNMEASURED.value, np.nan
    owed = min(promised, wanted)
    coverage = served / owed if owed > 0 else np.inf
    if coverage < MET_COVERAGE and not unknown & Unknown.MEMBERS.value:
        return Window.MISSED.value, coverage
    if unknown & Unknown.WANTED.value and served < MET_COVERAGE * promised:
        return Window.CENSORED.value, np.nan
    return Window.MET.value, coverage


@kernel
def judge_delay(waited: float, carried: float, bound_ms: float, unknown: int) -> tuple[int, float]:
    """Return a delay SLA's `Window`, and its coverage bound / (waited / carried).

    Args:
        waited, carried: Totals of `Usage.waited_ms_kbit` and `Usage.carried_kbit`.
    """
    coverage = bound_ms * carried / waited if waited > 0 else np.inf
    if coverage < MET_COVERAGE:
        return Window.MISSED.value, coverage
    if unknown & (Unknown.DELAY.value | Unknown.SERVED.value):
        return Window.CENSORED.value, np.nan
    return (Window.MET.value if carried > 0 else Window.VOID.value), coverage
