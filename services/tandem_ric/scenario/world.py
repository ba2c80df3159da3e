"""The emulated node that a scenario describes: its cell model, its traffic and its SLAs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.messages import Indication
from tandem_ric.core.radio.link import rate_table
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
from tandem_ric.scenario.assumptions import assumptions, scaling
from tandem_ric.scenario.node_profiles import NODE_PROFILES
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.unsupported import unsupported_slas
from tandem_ric.scenario.workload import Workload
from tandem_ric.traces import Trace, TraceSet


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
        closed_loop=scenario.closed_loop_slices(),
    )
    return NODE_PROFILES[scenario.node_profile].describe(node)


def count_supported_slas(scenario: Scenario) -> int:
    """Return how many of the SLAs in each cell the scenario's node can take."""
    unsupported = unsupported_slas(scenario, describe_node(scenario))
    return sum(len(spec.slas) for spec in scenario.slices) - len(unsupported)


class World:
    """An emulated E2 node: a cell model that is driven by traces.

    Attributes:
        node: Its identity and configuration.
        cells: The cell model of the scenario's node profile, which takes controls and signals.
        workload: What its UEs do.
        slas: The scenario's SLAs, with guarantees scaled if the load applies to them.
    """

    def __init__(
        self, scenario: Scenario, traces: Sequence[Trace], seed: int, ticks: int | None = None
    ) -> None:
        """Assign traces to UEs by `seed`, and calibrate the load over a run of `ticks`."""
        self._scenario = scenario
        self.node = node = describe_node(scenario)
        self.workload = workload = Workload(scenario, node, traces, seed, ticks)
        ue_count, buffer_kbit = workload.users.members.ue_count, 8 * scenario.buffer_kbytes
        model = NODE_PROFILES[scenario.node_profile]
        self.cells = model(node, ue_count, scenario.applications(), buffer_kbit)
        self._placement = None if scenario.has_mobility else workload.mobility.placement
        self.slas = self._slas(workload.scales.guarantees)

    def check_slas(self) -> None:
        """Raise `InputError` for a guaranteed rate that the xApp would not admit."""
        for sla in self.slas:
            if why := rate_infeasibility(sla, [(self.node, sla.scope.cells_of(self.node))]):
                index = self.node.slice_ids.index(sla.scope.slice_id)
                raise InputError(f"{self.node.node_id}: slices[{index}].slas: {why}")

    def metadata(self, logs: TraceSet) -> dict[str, Any]:
        """Return what is constant in a run on `logs`."""
        unsupported = unsupported_slas(self._scenario, self.node)
        return {
            "scenario": self.node.node_id,
            "node_profile": self._scenario.node_profile,
            "traces": logs.source,
            "cells": len(self.node.cell_numbers),
            "ues": len(self.workload.users.members.cell),
            **scaling(self._scenario, self.workload.scales),
            "assumptions": assumptions(self._scenario, logs),
            **({"unsupported_slas": unsupported} if unsupported else {}),
        }

    def ground_truth(self) -> dict[str, Any]:
        """Return what the run has done so far that the node does not report, as JSON."""
        totals, sessions = self.cells.queues.totals, self.cells.applications.sessions
        video, scored = None, self.cells.score_count.sum()
        if sessions and (playback := sessions.playback).watched_s:
            played_s = playback.watched_s - playback.stalled_s
            video = {
                "watched_s": playback.watched_s,
                "stalled_share": playback.stalled_s / playback.watched_s,
                "starting_share": playback.starting_s / playback.watched_s,
                "mean_kbps": playback.played_kbit / played_s if playback.played_kbit else None,
            }
        return {
            "totals": {
                direction.name.lower(): {
                    k: float(v[direction]) for k, v in totals._asdict().items()
                }
                for direction in Direction
            },
            "mean_score": float(self.cells.score_sum.sum() / scored) if scored else None,
            "video": video,
            "mobility": self.workload.mobility.events._asdict(),
        }

    def step(self) -> Indication:
        """Emulate one tick, and return its indication."""
        placement, wanted_kbps, cqi, session_ticks = self.workload.step(self.cells.tick)
        if placement is not self._placement:
            self._placement = placement
            self.cells.regroup(placement.ue_count, placement.ue_id)
        return self.cells.step(wanted_kbps, cqi, session_ticks)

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
