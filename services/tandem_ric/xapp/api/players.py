"""A batch of players' reports and caps, to and from the arrays of a node's context."""

import math

import numpy as np

from tandem_ric.core.control.context import NodeContext
from tandem_ric.interfaces.applications import PlayerBatch, PlayerCap, PlayerCaps
from tandem_ric.validation import MAX_VALUE


def cap_or_none(max_kbps: float) -> float | None:
    return min(max_kbps, MAX_VALUE) if math.isfinite(max_kbps) else None


def exchange(context: NodeContext, batch: PlayerBatch) -> PlayerCaps:
    """Give the node the demand and scores that are known, and return every known UE's cap."""
    ue_id = np.array([player.ue_id for player in batch.players], np.int64)
    rows = [(player.wanted_kbps, player.offered_kbps, player.score) for player in batch.players]
    figures = np.array(rows, float).reshape(-1, 3)  # None becomes NaN
    max_kbps = context.exchange_with_players(ue_id, *figures.T)
    caps = [
        PlayerCap(ue_id=ue, max_kbps=cap_or_none(kbps))
        for ue, kbps in zip(ue_id.tolist(), max_kbps.tolist(), strict=True)
        if not math.isnan(kbps)
    ]
    return PlayerCaps(round_s=context.node.round_ticks * context.node.tick_s, players=caps)
