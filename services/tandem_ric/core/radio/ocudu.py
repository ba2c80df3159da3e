"""The cell model as an OCUDU DU: it obeys only RRM policy ratios, late, and reports less."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.capabilities import Capabilities, ControlKind, MeasurementKind
from tandem_ric.core.controls import check_values
from tandem_ric.core.messages import Control, Indication, Players, Signal
from tandem_ric.core.radio.applications import Application
from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.radio.oracle import Links
from tandem_ric.core.radio.ratio_grants import grant_by_ratios, ratios_of
from tandem_ric.core.ratios import OCUDU_DELAY_MS, Ratios, RrmPolicy
from tandem_ric.core.topology import Direction, NodeInfo

# What OCUDU 26.04 offers over its WebSocket. The controller turns a rate limit into a max ratio.
_CAPABILITIES = Capabilities(
    measures=frozenset({MeasurementKind.CQI, MeasurementKind.BUFFER, MeasurementKind.DELAY}),
    controls=frozenset({ControlKind.QUOTA, ControlKind.MAX_PRBS, ControlKind.RATE_LIMIT}),
)


class OcuduCellModel(CellModel):
    """Cells whose ratios come into force `RrmPolicy.delay_ms` after a control, and then stay."""

    def __init__(
        self,
        node: NodeInfo,
        ue_count: Ints,
        applications: Sequence[Application],
        buffer_kbit: float,
    ) -> None:
        """`node` is a result of `describe`."""
        super().__init__(node, ue_count, applications, buffer_kbit)
        assert node.rrm_policy, "only a node with an RRM policy takes ratios"
        self._configured = self._commanded = node.rrm_policy.configured
        whole_ticks, self._late_part = divmod(node.rrm_policy.delay_ms / node.tick_ms, 1)
        # What had been commanded as each of the last ticks began. The oldest governs the first
        # `_late_part` of a tick, and the next one its remainder.
        length = int(whole_ticks) + 2
        self._history = deque([self._configured] * length, maxlen=length)

    @staticmethod
    def describe(node: NodeInfo) -> NodeInfo:
        """Return `node` as a DU would be whose slices are configured with no ratios."""
        zeros = np.zeros(node.shape[1:], dtype=np.int64)
        policy = RrmPolicy(
            configured=Ratios(zeros, zeros + 100),
            dedicated=zeros,
            locked=("",) * len(node.slice_ids),
            per_cell=True,
            delay_ms=OCUDU_DELAY_MS,
        )
        return replace(node, capabilities=_CAPABILITIES, rrm_policy=policy, closed_loop=())

    @property
    def has_control(self) -> bool:
        return self._commanded is not self._configured

    def apply(self, control: Control) -> None:
        """Take a control's ratios, however old it is, and ignore the rest of it.

        As on the DU, a slice whose min is above its max keeps its ratios, and nothing says so.
        """
        check_values(control)
        is_valid = (control.quota_prbs <= control.max_prbs).all(axis=0)
        asked = ratios_of(control, self.node.prbs)
        self._commanded = Ratios(*np.where(is_valid, asked, self._commanded))

    def post(self, signal: Signal) -> None:
        """Give players their caps, as a gateway would. A DU has no way to reach applications."""
        super().post(replace(signal, levels=self._no_levels))

    def step(self, wanted_kbps: Floats, cqi: Ints, session_ticks: Ints | None = None) -> Indication:
        self._history.append(self._commanded)
        full = super().step(wanted_kbps, cqi, session_ticks)
        # The DU times packets in its own RLC queues, and the uplink's are in the UEs.
        delay_ms = full.delay_ms.copy()
        delay_ms[Direction.UPLINK] = np.nan
        used_prbs = np.full(self.node.shape, np.nan)
        return replace(full, delay_ms=delay_ms, used_prbs=used_prbs, demand=None, scores=())

    def _players(self) -> Players:
        """Return their scores too, which a gateway works out and a DU does not know."""
        players = super()._players()
        return replace(players, score=self.ue_scores[np.isin(self.ue_id, players.ue_id)])

    def _grant(self, control: Control, offered_kbps: Floats, links: Links) -> tuple[Floats, Floats]:
        """Serve the tick's two parts in turn, so that the second can clear what the first left."""
        node, parts = self.node, (self._late_part, 1 - self._late_part)
        waiting_prbs = self.queues.kbit / node.tick_s / links.kbps_per_prb
        granted_prbs, peak_prbs = np.zeros((2, *waiting_prbs.shape))
        for part, ratios in zip(parts, self._history, strict=False):
            if part > 0:
                waiting_prbs += part * offered_kbps / links.kbps_per_prb
                need_prbs = np.maximum(waiting_prbs - granted_prbs, 0) / part
                granted, peak = grant_by_ratios(ratios, node.prbs, need_prbs, links.members)
                granted_prbs += part * granted
                peak_prbs += part * peak
        return granted_prbs, peak_prbs * links.kbps_per_prb
