# SPDX-License-Identifier: Apache-2.0
"""Applications' transfers, as bytes of each UE's one TCP connection."""

import numpy as np

from tandem_ns3.ran import BYTES_PER_KBIT, Report
from tandem_ric.core.arrays import Floats


class Transfers:
    """In each tick, call `allowed_bytes` and then `received_kbit`. Shapes are (N,).

    An application may drop a transfer or start another, and what TCP already holds of the old one
    still arrives. That counts toward no transfer.
    """

    def __init__(self, num_ues: int) -> None:
        self._lacking_kbit, self._in_flight_bytes, self._stale_bytes = np.zeros((3, num_ues))

    def allowed_bytes(self, lacking_kbit: Floats, max_kbit: Floats) -> Floats:
        """Return what each server may write, to a transfer that lacks this much, at this pace."""
        is_replaced = ~np.isclose(lacking_kbit, self._lacking_kbit, rtol=1e-12, atol=1e-6)
        self._stale_bytes += self._in_flight_bytes * is_replaced
        self._in_flight_bytes[is_replaced] = 0
        self._lacking_kbit = lacking_kbit
        unwritten_bytes = np.ceil(lacking_kbit * BYTES_PER_KBIT) - self._in_flight_bytes
        allowed: Floats = unwritten_bytes.clip(0, max_kbit * BYTES_PER_KBIT)
        return allowed

    def received_kbit(self, report: Report) -> Floats:
        """Return what arrived of each transfer."""
        stale_bytes = np.minimum(self._stale_bytes, report.tcp_delivered_bytes)
        received_bytes = report.tcp_delivered_bytes - stale_bytes
        self._stale_bytes -= stale_bytes
        self._in_flight_bytes += report.tcp_written_bytes - received_bytes
        received_kbit: Floats = received_bytes / BYTES_PER_KBIT
        self._lacking_kbit = np.maximum(self._lacking_kbit - received_kbit, 0)
        return received_kbit
