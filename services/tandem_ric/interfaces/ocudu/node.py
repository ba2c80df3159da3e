"""An OCUDU gNB as an E2 node: what it measures and controls, and which slices are left alone."""

from typing import Literal

import numpy as np

from tandem_ric.core.capabilities import Capabilities, ControlKind, MeasurementKind
from tandem_ric.core.ratios import OCUDU_DELAY_MS, Ratios, RrmPolicy
from tandem_ric.core.topology import NO_SST, NodeInfo, SliceId, node_rate_table
from tandem_ric.errors import InputError
from tandem_ric.interfaces.ocudu.config import MAX_KPM_DELAY_PERIOD_MS, GnbConfig, SliceConfig
from tandem_ric.interfaces.ocudu.ue_table import slice_code

Protocol = Literal["ws", "sctp"]

UNASSIGNED = "unassigned"
# Without these switches in the gNB's YAML, its reports would lack UEs that it has.
_SWITCHES: dict[Protocol, tuple[str, ...]] = {
    "ws": ("metrics.layers.enable_sched", "metrics.layers.enable_sched_ue"),
    "sctp": ("metrics.layers.enable_sched", "metrics.layers.enable_rlc"),
}
_MEASURES: dict[Protocol, set[MeasurementKind]] = {
    "ws": {MeasurementKind.CQI, MeasurementKind.BUFFER},
    "sctp": {MeasurementKind.USED_PRBS, MeasurementKind.BUFFER},
}
_CONTROLS = frozenset((ControlKind.QUOTA, ControlKind.MAX_PRBS, ControlKind.RATE_LIMIT))
# As in a scenario: rounds of 1 s, and 5 signal levels for the applications that ask for theirs.
_ROUND_MS, _NUM_LEVELS = 1000, 5


def _why_locked(entries: list[SliceConfig], config: GnbConfig, per_cell: bool) -> str:
    """Say why a slice must be sent no ratio, given its entry in each cell that has it."""
    slice_id = entries[0].slice_id
    if (slice_id.sst, slice_id.sd) == (0, None) and not config.test_rntis:
        return "carries every UE's signalling in slice sst 0, so it is left alone outside test mode"
    if any(entry.dedicated for entry in entries):
        return (
            "is configured with a dedicated ratio for this slice, which any command would erase; "
            "remove ded_prb_policy_ratio from its YAML, or set the slice's ratios there"
        )
    if not per_cell and len(set(entries)) > 1:
        return (
            "is configured with ratios for this slice that differ between cells, which a WebSocket "
            "command would make equal; connect over sctp://"
        )
    return ""


def _rrm_policy(config: GnbConfig, per_cell: bool, observe: bool) -> RrmPolicy:
    by_cell = [{entry.slice_id: entry for entry in cell.slices} for cell in config.cells]
    ratios = np.zeros((3, len(by_cell), len(config.slice_ids) + 1), dtype=np.int64)
    locked = []
    for index, slice_id in enumerate(config.slice_ids):
        entries = {c: slices[slice_id] for c, slices in enumerate(by_cell) if slice_id in slices}
        for cell, entry in entries.items():
            ratios[:, cell, index] = entry.dedicated, entry.minimum, entry.maximum
        locked.append(_why_locked(list(entries.values()), config, per_cell))
    if observe:
        locked = ["is only observed (--observe), and is sent no control"] * len(locked)
    dedicated, minimum, maximum = ratios
    maximum[:, -1] = 100
    locked.append("has no ratio for the UEs of no known slice")
    return RrmPolicy(Ratios(minimum, maximum), dedicated, tuple(locked), per_cell, OCUDU_DELAY_MS)


def describe_gnb(config: GnbConfig, protocol: Protocol, observe: bool) -> NodeInfo:
    """Return the node that this gNB is over a protocol, or raise `InputError` if it is none.

    Its last slice holds the UEs whose slice is not known.
    """
    if off := [key for key in _SWITCHES[protocol] if not config.is_enabled[key]]:
        raise InputError(
            f"--gnb-config: for {protocol}://, the gNB's configuration must set "
            f"{' and '.join(off)} to true; if it has several files, give each"
        )
    has_delay = config.is_enabled["metrics.layers.enable_rlc"]
    has_delay &= protocol == "ws" or config.report_period_ms <= MAX_KPM_DELAY_PERIOD_MS
    measures = _MEASURES[protocol] | ({MeasurementKind.DELAY} if has_delay else set())
    if len(config.cells) > 1:  # KPM then has the PRBs of whichever cell reported last
        measures.discard(MeasurementKind.USED_PRBS)
    carriers = [cell.carrier for cell in config.cells]
    return NodeInfo(
        node_id=config.node_id,
        area=config.area,
        rat="nr",
        cell_numbers=tuple(cell.nci for cell in config.cells),
        slice_ids=(*config.slice_ids, SliceId(config.area.plmn, NO_SST)),
        slice_names=(*map(slice_code, config.slice_ids), UNASSIGNED),
        prbs=np.array([[carrier.num_prbs for carrier in carriers]] * 2),
        kbps_per_prb=node_rate_table([carrier.kbps_per_prb for carrier in carriers]),
        tick_ms=config.report_period_ms,
        round_ticks=round(_ROUND_MS / config.report_period_ms),
        num_levels=_NUM_LEVELS,
        capabilities=Capabilities(frozenset(measures), frozenset() if observe else _CONTROLS),
        rrm_policy=_rrm_policy(config, per_cell=protocol == "sctp", observe=observe),
    )
