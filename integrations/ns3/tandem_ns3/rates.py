# SPDX-License-Identifier: Apache-2.0
"""ns-3's rate per PRB at each CQI, measured with one UE alone in a cell."""

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tandem_ns3.build import program
from tandem_ns3.ran import BYTES_PER_KBIT, Ran, Setup, UeInputs
from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.radio.link import MAX_CQI, PACKET_KBIT, rate_table

_TICK_MS = 50
# Chosen: UDP is offered at this many times the emulator's rate, which ns-3 cannot carry.
_OVERLOAD = 2.0
# Chosen: time for a new CQI to be reported and sounded, and for a queue to form.
_SETTLING_TICKS = 2
# Chosen: whole packets are counted, so this many bound the error to half a percent.
_MEASURED_PACKETS = 200


def lone_ue_rates(downlink_prbs: int, uplink_prbs: int) -> Floats:
    """Return the kbit/s of IP packets that a cell carries per PRB, shape (2, 16).

    Each bandwidth is measured once for each build, and kept beside the program.
    """
    path = program().with_name(f"rates-{downlink_prbs}-{uplink_prbs}.txt")
    if not path.exists():
        table = _measure(np.array([[downlink_prbs], [uplink_prbs]]))
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            np.savetxt(file, table)
        Path(file.name).replace(path)
    return np.loadtxt(path)


def _measure(prbs: Ints) -> Floats:
    table, first = np.zeros((2, MAX_CQI + 1)), np.zeros(1, dtype=np.int64)
    buffer_bytes = round(_MEASURED_PACKETS * PACKET_KBIT * BYTES_PER_KBIT)
    setup = Setup(_TICK_MS, buffer_bytes, 0, 1, prbs, slice=first, cell=first, cqi=first + 1)
    with closing(Ran(setup)) as ran:
        # Rising, so that no block is lost to a channel that has just become worse.
        for cqi in range(1, MAX_CQI + 1):
            udp_kbps = _OVERLOAD * prbs * rate_table("lte")[:, [cqi]]
            ues = UeInputs(first, first + cqi, np.zeros((2, 1)), udp_kbps, np.zeros(1))
            for _ in range(_SETTLING_TICKS):
                ran.step(ues)
            served_kbit, ticks = np.zeros((2, 1)), 0
            while served_kbit.min() < _MEASURED_PACKETS * PACKET_KBIT:
                served_kbit += ran.step(ues).served_kbit
                ticks += 1
            table[:, [cqi]] = served_kbit / (ticks * _TICK_MS / 1000) / prbs
    table[:, 0] = table[:, 1]
    return table
