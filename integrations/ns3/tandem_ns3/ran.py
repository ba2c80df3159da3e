# SPDX-License-Identifier: Apache-2.0
"""The ns-3 program as a child process. ../ran/protocol.h defines its messages."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tandem_ns3.build import program
from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.messages import NO_CQI, Control
from tandem_ric.core.radio.link import MAX_CQI
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.radio.traffic.tcp import CORE_RTT_S
from tandem_ric.errors import InputError

BYTES_PER_KBIT = 125
# LTE's channel bandwidths, from 1.4 to 20 MHz (3GPP TS 36.101 Table 5.6-1).
LTE_PRBS = 6, 15, 25, 50, 75, 100
# ns-3 has 320 subframes in which UEs can sound, and the program keeps two spare.
MAX_UES = 318
# ns-3 takes these as 32-bit numbers.
MAX_BUFFER_BYTES = _MAX_SEED = 2**31 - 1
# The fields of `SliceControl` for no quota and no limit.
_NO_CONTROL = 0, 0, np.inf, np.inf, np.inf, Scheduler.ROUND_ROBIN


class Setup(NamedTuple):
    """A network of C cells and N UEs.

    Attributes:
        prbs: Shape (2, C).
        slice, cell, cqi: Each UE's at the start, shape (N,).
    """

    tick_ms: int
    buffer_bytes: int
    seed: int
    num_slices: int
    prbs: Ints
    slice: Ints
    cell: Ints
    cqi: Ints


class UeInputs(NamedTuple):
    """What the UEs do in a tick. Shapes are (N,) unless noted.

    Attributes:
        cell: A change starts an X2 handover.
        share_prbs: Each UE's part of its slice's quota, shape (2, N).
        udp_kbps: With headers, shape (2, N).
        tcp_bytes: The most that the server may write to each UE's connection; may be infinite.
    """

    cell: Ints
    cqi: Ints
    share_prbs: Floats
    udp_kbps: Floats
    tcp_bytes: Floats


class Report(NamedTuple):
    """What ns-3 measured in a tick, or NaN.

    Attributes:
        used_prbs: Shape (2, C, S).
        cell, cqi: Each UE's serving cell, and the CQI that it last reported there; shape (N,).
        tcp_written_bytes, tcp_delivered_bytes: Payload, at the server and at the UE; shape (N,).
        offered_kbit, served_kbit, dropped_kbit: IP packets that entered PDCP, left it at the other
            end, or were lost between. These and the rest have shape (2, N).
        buffer_kbit: What the scheduler knew to be waiting at the end.
    """

    used_prbs: Floats
    cell: Ints
    cqi: Ints
    tcp_written_bytes: Floats
    tcp_delivered_bytes: Floats
    offered_kbit: Floats
    served_kbit: Floats
    dropped_kbit: Floats
    buffer_kbit: Floats
    delay_ms: Floats


class Ran:
    """A running ns-3 network. Its methods raise `InputError` if the program ends."""

    def __init__(self, setup: Setup) -> None:
        """Start the program, and wait until every UE is attached."""
        self._shape = *setup.prbs.shape, setup.num_slices
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        # In a group of its own it outlives Ctrl-C, and it ends when its input does.
        pipes = subprocess.PIPE
        self._process = subprocess.Popen(
            [program()], stdin=pipes, stdout=pipes, stderr=self._errors, text=True, process_group=0
        )
        seed, rtt_ms = setup.seed % _MAX_SEED, 1000 * CORE_RTT_S
        node = setup.tick_ms, setup.buffer_bytes, seed, setup.num_slices, rtt_ms
        ues = np.column_stack([setup.slice, setup.cell, _in_range(setup.cqi)])
        self._exchange([node, setup.prbs.shape[1], setup.prbs.T, len(ues), ues])

    def step(self, ues: UeInputs, control: Control | None = None) -> Report:
        """Run one tick, under the parts of `control` that are per slice, or with equal sharing."""
        slices = np.tile(_NO_CONTROL, (*self._shape, 1))
        if control:
            prbs = control.prioritised_prbs, control.dedicated_prbs, control.max_prbs
            limits = control.max_slice_kbps, control.max_ue_kbps
            slices = np.stack([*prbs, *limits, control.scheduler], axis=-1)
        per_ue = np.vstack(ues._replace(cqi=_in_range(ues.cqi))).T
        used_prbs, rest = np.split(self._exchange([slices, per_ue]), [np.prod(self._shape)])
        columns = rest.reshape(len(per_ue), -1).T.copy()
        cell, cqi, written, delivered = columns[:4]
        *amounts, delay_ms = columns[4:].reshape(2, -1, len(per_ue)).swapaxes(0, 1).copy()
        offered, served, dropped, buffer = (each / BYTES_PER_KBIT for each in amounts)
        return Report(
            used_prbs=used_prbs.reshape(self._shape),
            cell=cell.astype(np.int64),
            cqi=np.nan_to_num(cqi, nan=NO_CQI).astype(np.int64),
            tcp_written_bytes=written,
            tcp_delivered_bytes=delivered,
            offered_kbit=offered,
            served_kbit=served,
            dropped_kbit=dropped,
            buffer_kbit=buffer,
            delay_ms=delay_ms,
        )

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def _exchange(self, fields: Iterable[ArrayLike]) -> Floats:
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        with suppress(BrokenPipeError):  # the read below then says why
            numbers = (number for field in fields for number in np.ravel(field).tolist())
            print(*numbers, file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            code = process.wait()
            self._errors.seek(0)
            raise InputError(f"ns-3 stopped: {self._errors.read().strip() or f'exit code {code}'}")
        return np.array(line.split(), dtype=np.float64)


def _in_range(cqi: Ints) -> Ints:
    """Serve CQI 0 as CQI 1, as the emulator does. ns-3 would schedule nothing at 0."""
    return cqi.clip(1, MAX_CQI)
