"""What an E2 node is made of, and the names that policies use for its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.capabilities import Capabilities
from tandem_ric.core.ratios import RrmPolicy

Rat = Literal["nr", "lte"]

# Design limits, far above one gNB's size. They bound the memory that a setup or a scenario can
# claim.
MAX_CELLS = 10_000
MAX_SLICES = 64
MAX_UES = 200_000
MAX_LEVELS = 32
MAX_ROUND_TICKS = 1_000
MAX_PRBS = 10_000
# Design limit: a node's id must be safe in URLs, SDL keys and metric labels.
NODE_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
# A node may list its UEs of no known slice as a last slice with this SST. It is outside the SST's
# range of 0 to 255, so no policy can name it.
NO_SST = 256


class Direction(IntEnum):
    """The link direction: the first axis of per-slice and per-UE arrays."""

    DOWNLINK = 0
    UPLINK = 1


class Plmn(NamedTuple):
    """A network's identity: mobile country code and mobile network code, as digits."""

    mcc: str
    mnc: str


class _SliceId(NamedTuple):
    plmn: Plmn
    sst: int
    sd: str | None = None


class SliceId(_SliceId):
    """An S-NSSAI within a network. `sd` becomes six lower-case hex digits, or None.

    FFFFFF is reserved for "no SD" (3GPP TS 23.003, 28.4.2), so it names the same slice as None.
    """

    __slots__ = ()

    def __new__(cls, plmn: Plmn, sst: int, sd: str | None = None) -> Self:
        sd = (sd or "ffffff").lower()
        return super().__new__(cls, plmn, sst, None if sd == "ffffff" else sd)

    def __str__(self) -> str:
        sd = f" sd {self.sd}" if self.sd else ""
        return f"sst {self.sst}{sd} in {self.plmn.mcc}/{self.plmn.mnc}"


class CellId(NamedTuple):
    """A cell's global identity. `number` is an NR cell identity or an E-UTRAN one, by `rat`."""

    plmn: Plmn
    rat: Rat
    number: int

    def __str__(self) -> str:
        return f"cell {self.number} in {self.plmn.mcc}/{self.plmn.mnc}"


class TrackingArea(NamedTuple):
    """A tracking area identity: a network and a tracking area code in hex."""

    plmn: Plmn
    tac: str


def node_rate_table(tables: Sequence[Floats]) -> Floats:
    """Return `NodeInfo.kbps_per_prb` for cells with these tables, each of shape (2, 16)."""
    stacked = np.stack(tables, axis=1)
    return tables[0] if (stacked == stacked[:, :1]).all() else stacked


@dataclass(frozen=True, eq=False)
class NodeInfo:
    """What a node says of itself at E2 setup. Every cell has the same slices, perhaps empty.

    Attributes:
        prbs: Capacity, shape (2, C).
        kbps_per_prb: Rate of one continuously granted PRB by CQI, shape (2, 16); or (2, C, 16) if
            the cells' tables differ.
        rrm_policy: Set if its only controls are RRM policy ratios.
        closed_loop: The indices of the slices whose applications adapt to the network. What those
            want is a mean over a session, and not traffic that is due in the tick.
    """

    node_id: str
    area: TrackingArea
    rat: Rat
    cell_numbers: tuple[int, ...]
    slice_ids: tuple[SliceId, ...]
    slice_names: tuple[str, ...]
    prbs: Ints
    kbps_per_prb: Floats
    tick_ms: int
    round_ticks: int
    num_levels: int
    capabilities: Capabilities = Capabilities()  # noqa: RUF009 (it is frozen)
    rrm_policy: RrmPolicy | None = None
    closed_loop: tuple[int, ...] = ()

    @cached_property
    def lists_unassigned(self) -> bool:
        """Whether its last slice stands for the UEs whose slice is not known."""
        return self.slice_ids[-1].sst == NO_SST

    @cached_property
    def tick_s(self) -> float:
        return self.tick_ms / 1000

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The shape (2, C, S) of a value per direction, cell and slice."""
        return len(Direction), len(self.cell_numbers), len(self.slice_ids)

    @cached_property
    def cell_kbps_per_prb(self) -> Floats:
        """`kbps_per_prb` for each cell, shape (2, C, 16)."""
        tables = self.kbps_per_prb.reshape(2, -1, self.kbps_per_prb.shape[-1])
        # In any other order, kernels would be compiled again at a live node's first tick.
        each = np.broadcast_to(tables, (*self.prbs.shape, tables.shape[2]))
        return np.array(each, np.float64, order="C")

    def rates_at(self, cell: Ints, cqi: Ints) -> Floats:
        """Return the rate per PRB of UEs in these cells (U,) at these CQIs (U,), shape (2, U)."""
        tables = self.cell_kbps_per_prb
        rates: Floats = tables.reshape(2, -1).take(cell * tables.shape[2] + cqi, 1)
        return rates

    def ends_round(self, tick: int) -> bool:
        return (tick + 1) % self.round_ticks == 0

    def peak_kbps(self, direction: int) -> Floats:
        """Return the most that each cell can carry, at the best CQI, shape (C,)."""
        peak: Floats = self.prbs[direction] * self.cell_kbps_per_prb[direction].max(axis=1)
        return peak

    def identity(self) -> dict[str, object]:
        """Return what a client needs to write policies for this node, as JSON."""
        slices = zip(self.slice_names, self.slice_ids, strict=True)
        return {
            "node_id": self.node_id,
            "mcc": self.area.plmn.mcc,
            "mnc": self.area.plmn.mnc,
            "rat": self.rat,
            "cells": self.cell_numbers,
            "slices": [
                {"name": name, "sst": None if id_.sst == NO_SST else id_.sst, "sd": id_.sd}
                for name, id_ in slices
            ],
            "capabilities": self.capabilities.to_json(),
        }

    @cached_property
    def cell_index(self) -> dict[CellId, int]:
        return {CellId(self.area.plmn, self.rat, n): i for i, n in enumerate(self.cell_numbers)}
