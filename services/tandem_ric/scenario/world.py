"""The emulated node that a scenario describes: its cell model, its traffic and its SLAs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Floats, ratio
from tandem_ric.core.messages import Indication
from tandem_ric.core.radio.link import rate_table
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.sla.admission import rate_infeasibility
from tandem_ric.core.sla.statements import Scope, Sla
from tandem_ric.core.topology import (
    Direction,
    NodeInfo,
    Plmn,
    SliceId,
    TrackingArea,
    node_rate_table,
)
from tandem_ric.errors import InputError
from tandem_ric.scenario.assignment import assign_traces
from tandem_ric.scenario.node_profiles import NODE_PROFILES
from tandem_ric.scenario.replay import Replay
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.unsupported import unsupported_slas
from tandem_ric.traces import Trace

# The time over which the load is calibrated if a run's length is unknown. Chosen.
_DEFAULT_HORIZON_S = 3600
# Design limit on the ticks sampled for that calibration, which bounds the time to start.
_MAX_SAMPLES = 6000


def describe_node(scenario: Scenario) -> NodeInfo:
    """Return the node's identity and configuration, as it gives them in its E2 setup."""
    plmn = Plmn(scenario.mcc, scenario.mnc)
    cells, default = scenario.each_cell(), rate_table(scenario.rat)
    tables = [cell.carrier.kbps_per_prb if cell.carrier else default for cell in cells]
    node = NodeInfo(
        node_id=scenario.name,
        area=TrackingArea(plmn, scenario.tac.lower()),
        rat=scenario.rat,
        cell_numbers=tuple(scenario.cell_numbers()),
        slice_ids=tuple(SliceId(plmn, s.sst, s.sd) for s in scenario.slices),
        slice_names=tuple(s.name for s in scenario.slices),
        prbs=np.stack([cell.prbs for cell in cells], axis=1),
        kbps_per_prb=node_rate_table(tables),
        tick_ms=scenario.tick_ms,
        round_ticks=scenario.round_ticks,
        num_levels=scenario.signal_levels,
    )
    return NODE_PROFILES[scenario.node_profile].describe(node)


def count_supported_slas(scenario: Scenario) -> int:
    """Return how many of the SLAs in each cell the scenario's node can take."""
    unsupported = unsupported_slas(scenario, describe_node(scenario))
    return sum(len(spec.slas) for spec in scenario.slices) - len(unsupported)


class World:
    """An emulated E2 node: a cell model that is driven by replayed traces.

    Attributes:
        node: Its identity and configuration.
        cells: The cell model of the scenario's node profile, which takes controls and signals.
        traffic_scale: The factor on trace traffic that gives each cell its load, shape (2, C).
        slas: The scenario's SLAs, with guarantees scaled if the load applies to them.
    """

    def __init__(
        self, scenario: Scenario, traces: Sequence[Trace], seed: int, ticks: int | None = None
    ) -> None:
        """Assign traces to UEs by `seed`, and calibrate the load over a run of `ticks`."""
        self._scenario = scenario
        self.node = node = describe_node(scenario)
        cells = scenario.each_cell()
        self._members = Membership(np.array([scenario.ue_count(cell) for cell in cells]))
        applications = scenario.applications()
        self.cells = NODE_PROFILES[scenario.node_profile](
            node, self._members.ue_count, applications, buffer_kbit=8 * scenario.buffer_kbytes
        )
        peak_kbps = node.prbs.max() * node.cell_kbps_per_prb.max()
        assignments = assign_traces(scenario, traces, peak_kbps, seed)
        traffic, channel, logged = zip(*assignments, strict=True)
        self._replay = Replay(traffic, channel, node.tick_ms)
        self._logged = np.array(logged)

        load = np.array([cell.load or scenario.load or np.nan for cell in cells])
        self.traffic_scale, guarantee_scale = np.ones((2, *node.prbs.shape))
        if not np.isnan(load).all():
            horizon_ticks = ticks or round(_DEFAULT_HORIZON_S / node.tick_s)
            wanted_prbs, kbps_per_prb = self._mean_demand(horizon_ticks)
            if scenario.load_scales == "traffic":
                self.traffic_scale = self._traffic_scale(load, wanted_prbs)
            else:
                guarantee_scale = self._guarantee_scale(load, kbps_per_prb)
        self._ue_scale = np.where(self._logged, self.traffic_scale[:, self._members.cell], 1.0)
        self.slas = self._slas(guarantee_scale)

    def check_slas(self) -> None:
        """Raise `InputError` for a guaranteed rate that the xApp would not admit."""
        for sla in self.slas:
            if why := rate_infeasibility(sla, [(self.node, sla.scope.cells_of(self.node))]):
                index = self.node.slice_ids.index(sla.scope.slice_id)
                raise InputError(f"{self.node.node_id}: slices[{index}].slas: {why}")

    def metadata(self, source: str) -> dict[str, Any]:
        """Return the run's metadata. `source` names the traces; scales are means over cells."""
        downlink, uplink = self.traffic_scale.mean(axis=1).tolist()
        unsupported = unsupported_slas(self._scenario, self.node)
        return {
            "scenario": self.node.node_id,
            "node_profile": self._scenario.node_profile,
            "traces": source,
            "cells": len(self.node.cell_numbers),
            "ues": len(self.cells.ue_id),
            "traffic_scale": {"downlink": downlink, "uplink": uplink},
            **({"unsupported_slas": unsupported} if unsupported else {}),
        }

    def step(self) -> Indication:
        """Emulate one tick, and return its indication."""
        tick = self.cells.tick
        return self.cells.step(self._traffic_kbps(tick) * self._ue_scale, self._replay.cqi(tick))

    def _traffic_kbps(self, tick: int) -> Floats:
        kbps = self._replay.kbps(tick)
        if swing := self._scenario.load_swing:
            phase = 2 * math.pi * tick * self.node.tick_s / self._scenario.load_period_s
            kbps *= 1 - self._logged * swing * math.cos(phase)
        return kbps

    def _mean_demand(self, ticks: int) -> tuple[Floats, Floats]:
        """Return each UE's mean unscaled PRB demand and rate per PRB over a run, shape (2, U)."""
        samples = np.linspace(0, ticks - 1, min(ticks, _MAX_SAMPLES)).round().astype(int).tolist()
        wanted_prbs, kbps_per_prb = np.zeros((2, *self._members.zeros.shape))
        for tick in samples:
            rate = self.cells.kbps_per_prb(self._replay.cqi(tick))
            wanted_prbs += self._traffic_kbps(tick) / rate
            kbps_per_prb += rate
        return wanted_prbs / len(samples), kbps_per_prb / len(samples)

    def _per_cell(self, per_ue: Floats) -> Floats:
        total: Floats = self._members.total(per_ue).sum(axis=2)
        return total

    def _traffic_scale(self, load: Floats, wanted_prbs: Floats) -> Floats:
        """Return the traffic factor at which PRB demand is load × capacity, shape (2, C)."""
        remaining_prbs = load * self.node.prbs - self._per_cell(wanted_prbs * ~self._logged)
        logged_prbs = self._per_cell(wanted_prbs * self._logged)
        scale = ratio(np.maximum(remaining_prbs, 0), logged_prbs, empty=1)
        return np.nan_to_num(scale, nan=1.0)

    def _guarantee_scale(self, load: Floats, kbps_per_prb: Floats) -> Floats:
        """Return the factor at which guarantees sum to load × round-robin rate, shape (2, C)."""
        guaranteed_kbps = np.zeros((2, 1))
        for sla in (sla for spec in self._scenario.slices for sla in spec.slas):
            guaranteed_kbps[Direction[sla.direction.upper()]] += sla.min_rate_kbps or 0
        mean_rate = ratio(self._per_cell(kbps_per_prb), self._per_cell(self._members.ones))
        scale = ratio(load * self.node.prbs * mean_rate, guaranteed_kbps)
        return np.where(scale > 0, scale, 1.0)

    def _slas(self, guarantee_scale: Floats) -> list[Sla]:
        """Return the SLAs, each split into one per group of cells with the same threshold."""
        cell_ids = list(self.node.cell_index)
        slas = []
        for slice_id, spec in zip(self.node.slice_ids, self._scenario.slices, strict=True):
            for sla in spec.slas:
                scales = guarantee_scale[Direction[sla.direction.upper()]]
                scales = scales if sla.min_rate_kbps else np.ones_like(scales)
                for scale in np.unique(scales).tolist():
                    cells = frozenset(cell_ids[c] for c in np.flatnonzero(scales == scale))
                    slas.append(sla.to_core(Scope(slice_id, cells), scale))
        return slas
