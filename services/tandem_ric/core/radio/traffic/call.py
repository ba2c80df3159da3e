"""A video call's congestion control in one direction, after draft-ietf-rmcat-gcc-02 (GCC)."""

import numpy as np

from tandem_ric.core.arrays import Record, kernel
from tandem_ric.core.radio.qoe import CALL_KBPS

# GCC's: the rise in delay that means overuse, the factor on the received rate after it, the growth
# in a second otherwise, and the loss from which the rate falls.
_OVERUSE_MS, _BACKOFF, _GROWTH_PER_S, _TOLERATED_LOSS = 12.5, 0.85, 1.08, 0.1
# Chosen: the rate after the first probes, the least that an encoder sends, and the delay at which
# even a steady queue is overuse.
_START_KBPS, _LEAST_KBPS, _STANDING_MS = 1000.0, 100.0, 150.0

SENDER = np.dtype([("kbps", float), ("delay_ms", float)])


@kernel
def start(sender: Record) -> None:
    """Begin a new call."""
    sender.kbps, sender.delay_ms = _START_KBPS, np.nan


@kernel
def send(sender: Record, pace: float) -> float:
    """Return the rate to send, when the signal allows a share `pace` of the full one.

    The signal leaves the estimate of the link as it is, so the rate is back as soon as it ends.
    """
    sender.kbps = min(max(sender.kbps, _LEAST_KBPS), CALL_KBPS)
    return float(min(sender.kbps, pace * CALL_KBPS))


@kernel
def on_feedback(
    sender: Record, served_kbit: float, dropped_kbit: float, delay_ms: float, tick_s: float
) -> None:
    """Adapt the rate to a tick's delay and loss. It holds while the queue drains."""
    rise_ms, loss = delay_ms - sender.delay_ms, dropped_kbit / (served_kbit + dropped_kbit)
    if rise_ms > _OVERUSE_MS or delay_ms > _STANDING_MS:
        sender.kbps = min(sender.kbps, _BACKOFF * served_kbit / tick_s)
    elif loss > _TOLERATED_LOSS:
        sender.kbps *= 1 - loss / 2
    elif not rise_ms < -_OVERUSE_MS:
        sender.kbps *= _GROWTH_PER_S**tick_s
    sender.delay_ms = delay_ms
