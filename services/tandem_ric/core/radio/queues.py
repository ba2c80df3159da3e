"""A finite first-in, first-out queue per UE, solved as a fluid within each tick."""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, kernel
from tandem_ric.core.radio.link import PACKET_KBIT
from tandem_ric.core.radio.regrouping import Regrouping

# Scheduling, one transmission and decoding, which even an empty queue takes. Chosen: four 1 ms
# slots.
AIR_DELAY_S = 0.004
# Numerical tolerance: what rounding leaves in a drained queue must not age like data.
_ROUNDING_KBIT = 1e-6
# The rows of the running totals.
_OFFERED, _SERVED, _DROPPED = range(3)


class Delivery(NamedTuple):
    """What became of a tick's traffic, shape (2, U) each."""

    served_kbit: Floats
    dropped_kbit: Floats
    delay_ms: Floats  # mean over served bits; the oldest bit's age if none were; NaN if idle


class Totals(NamedTuple):
    """A node's traffic so far, by direction, shape (2,) each. The last three sum to the first."""

    offered_kbit: Floats
    served_kbit: Floats
    dropped_kbit: Floats  # by a full queue, or with a UE that left
    queued_kbit: Floats


@kernel
def _mean_wait_s(first_s: float, last_s: float) -> float:
    """Return the mean of max(w, 0), where w goes linearly from `first_s` ≥ 0 to `last_s`."""
    if last_s >= 0:
        return (first_s + last_s) / 2
    return first_s**2 / (2 * (first_s - last_s))


@kernel
def _serve(
    queue_kbit: Floats,
    head_age_s: Floats,
    arrived_kbit: Floats,
    granted_kbps: Floats,
    peak_kbps: Floats,
    tick_s: float,
    limit_kbit: float,
    totals_kbit: Floats,
) -> Delivery:
    """Advance `queue_kbit`, the age of each queue's oldest bit and the totals by a tick, in place.

    Delay = air delay + the mean wait of the bits served + the time to send one packet.
    """
    served, dropped = np.zeros(queue_kbit.shape), np.zeros(queue_kbit.shape)
    delay_ms = np.full(queue_kbit.shape, np.nan)
    for i in np.ndindex(queue_kbit.shape):
        old, fresh, age_s = float(queue_kbit[i]), float(arrived_kbit[i]), float(head_age_s[i])
        if old + fresh == 0:
            continue
        left = old + fresh - float(granted_kbps[i]) * tick_s
        left = left if left > _ROUNDING_KBIT else 0.0
        served[i] = sent = old + fresh - left
        queue_kbit[i] = min(left, limit_kbit)
        dropped[i] = left - queue_kbit[i]
        totals_kbit[_OFFERED, i[0]] += fresh
        totals_kbit[_SERVED, i[0]] += sent
        totals_kbit[_DROPPED, i[0]] += dropped[i]

        # Queued bits are taken to be evenly aged, from the head's age down to zero.
        old_served = min(old, sent)
        fresh_served = sent - old_served
        old_part = old_served / old if old > 0 else 1.0
        fresh_span_s = tick_s * fresh_served / fresh if fresh > 0 else 0.0
        if left == 0:
            head_age_s[i] = 0.0
        else:
            head_age_s[i] = age_s * (1 - old_part) + tick_s - fresh_span_s

        wait_s = float(head_age_s[i])
        if sent > 0:
            rate = max(float(peak_kbps[i]), sent / tick_s)
            old_wait_s = age_s * (1 - old_part / 2) + old_served / (2 * rate)
            fresh_wait_s = _mean_wait_s(old / rate, (old + fresh_served) / rate - fresh_span_s)
            wait_s = (old_served * old_wait_s + fresh_served * fresh_wait_s) / sent
            wait_s += min(PACKET_KBIT, sent) / rate
        delay_ms[i] = 1000 * (AIR_DELAY_S + wait_s)
    return Delivery(served, dropped, delay_ms)


class Queues:
    """One queue per direction and UE. What does not fit at the end of a tick is dropped."""

    def __init__(self, num_ues: int, limit_kbit: float, tick_s: float) -> None:
        self.kbit = np.zeros((2, num_ues))
        self._head_age_s = np.zeros((2, num_ues))
        self.limit_kbit = float(limit_kbit)
        self._tick_s = tick_s
        self._totals_kbit = np.zeros((3, 2))

    @property
    def totals(self) -> Totals:
        return Totals._make((*self._totals_kbit.copy(), self.kbit.sum(axis=1)))

    def regroup(self, change: Regrouping) -> None:
        """Drop the queues of UEs that left. A handover loses nothing (TS 38.300, 9.2.3.2)."""
        self._totals_kbit[_DROPPED] += self.kbit[:, change.has_left].sum(axis=1)
        self.kbit, self._head_age_s = change.carry(self.kbit), change.carry(self._head_age_s)

    def serve(self, arrived_kbit: Floats, granted_kbps: Floats, peak_kbps: Floats) -> Delivery:
        """Pass one tick, with arrivals spread evenly over it. Shapes are (2, U).

        Args:
            granted_kbps: The mean service rate over the tick, which decides how much is served.
            peak_kbps: The service rate while there is data, which decides how long it waits.
        """
        traffic = arrived_kbit, granted_kbps, peak_kbps
        queues = self.kbit, self._head_age_s
        return _serve(*queues, *traffic, self._tick_s, self.limit_kbit, self._totals_kbit)
