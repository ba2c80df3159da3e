"""A gNB's report as an `Indication`: its UEs by cell and slice, and their values checked."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.messages import Indication
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.ocudu.messages import UeKey, UeReport
from tandem_ric.validation import MAX_VALUE

# Chosen wide, so that a misread number of layers still leaves a rate plausible.
_MOST_OVER_PEAK, _LEAST_KBPS_PER_PRB = 16, 1e-3
_USED_PRBS = 3  # its place among a UE's measurements

Place = tuple[int, int]  # the indices of a cell and a slice


class _Layout(NamedTuple):
    """What holds for as long as a node has the same UEs in the same slices.

    Attributes:
        order: The report's index of each UE of the indication.
        group: Each UE's flat index into (C, S).
        bounds: The least and the most that each of a UE's measurements can be, shape (2, 5).
    """

    order: list[int]
    group: Ints
    ue_count: Ints
    ue_id: Ints
    levels: Ints
    bounds: Floats


def _ue_id(key: UeKey) -> int:
    """Return its F1AP id, or else its 16-bit RNTI under the index of its cell."""
    return key.f1ap_id if key.f1ap_id is not None else (key.cell or 0) << 16 | (key.rnti or 0)


@lru_cache(maxsize=1)
def _layout(keys: tuple[UeKey, ...], places: tuple[Place, ...], node: NodeInfo) -> _Layout:
    _, num_cells, num_slices = node.shape
    order = sorted(range(len(keys)), key=places.__getitem__)
    group = np.array([places[i][0] * num_slices + places[i][1] for i in order], dtype=np.int64)
    prbs, kbps_per_prb = node.prbs.max(), _MOST_OVER_PEAK * node.kbps_per_prb.max()
    most = prbs * kbps_per_prb, MAX_VALUE, MAX_VALUE, prbs, kbps_per_prb
    return _Layout(
        order,
        group,
        ue_count=np.bincount(group, minlength=num_cells * num_slices).reshape(num_cells, -1),
        ue_id=np.array([_ue_id(keys[index]) for index in order], dtype=np.int64),
        levels=np.zeros((num_cells, 2), dtype=np.int64),
        bounds=np.array(((0, 0, 0, 0, _LEAST_KBPS_PER_PRB), most)),
    )


@kernel
def _columns(values: Floats, bounds: Floats, group: Ints, ue_count: Ints) -> tuple[Floats, Floats]:
    """Take values by UE, measurement and direction. Return them (5, 2, U), and PRBs (2, C, S)."""
    rows = values.reshape(len(group), bounds.shape[1], 2)
    columns, used_prbs = np.empty((rows.shape[1], 2, len(group))), np.zeros((2, ue_count.size))
    for ue, kind, d in np.ndindex(rows.shape):
        is_possible = bounds[0, kind] <= rows[ue, kind, d] <= bounds[1, kind]
        columns[kind, d, ue] = rows[ue, kind, d] if is_possible else np.nan
        if kind == _USED_PRBS:
            used_prbs[d, group[ue]] += columns[kind, d, ue]
    return columns, used_prbs.reshape(2, *ue_count.shape)


def indication_of(
    tick: int, ues: list[UeReport], places: list[Place], node: NodeInfo
) -> Indication:
    """Lay a report out, given where each UE is. An impossible value becomes unknown."""
    layout = _layout(tuple(ue.key for ue in ues), tuple(places), node)
    ues, values = [ues[index] for index in layout.order], list[float]()
    for ue in ues:
        values += ue.served_kbps + ue.buffer_kbit + ue.delay_ms + ue.used_prbs + ue.kbps_per_prb
    columns, used_prbs = _columns(
        np.array(values, dtype=np.float64), layout.bounds, layout.group, layout.ue_count
    )
    return Indication(
        tick=tick,
        ue_count=layout.ue_count,
        ue_id=layout.ue_id,
        cqi=np.array([ue.cqi for ue in ues], dtype=np.int64),
        served_kbps=columns[0],
        buffer_kbit=columns[1],
        delay_ms=columns[2],
        used_prbs=used_prbs,
        levels=layout.levels,
        kbps_per_prb=columns[4],
    )
