"""The JSON of OCUDU's remote-control WebSocket, on which replies and metrics share one stream."""

import json
from functools import lru_cache
from math import nan
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from tandem_ric.core.messages import NO_CQI, Cause, RefusalError
from tandem_ric.core.radio.link import MAX_CQI, PACKET_KBIT
from tandem_ric.core.topology import Direction
from tandem_ric.interfaces.ocudu import mcs
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply, UeKey, UeReport
from tandem_ric.validation import describe

SUBSCRIBE = json.dumps({"cmd": "metrics_subscribe"})

# A queue is sampled at one instant, so it has data that only waits for its next turn. It counts as
# empty up to this much service, and two packets. Chosen as a few scheduling requests.
_IN_TRANSIT_S = 0.02
# The latencies of the packets that left are summed, but only those that came are counted. The mean
# holds if the queue changed by less than this part of what came. Chosen.
_STEADY_SHARE = 0.2
# RLC reports come at the scheduler's period, out of step with it, so one holds for two of those.
_RLC_LIFETIME_REPORTS = 2
# A DU whose host is too slow for it is late for its slots, and its rates then say nothing of its
# ratios. Measured: up to one error indication a slot costs about 10% of the rate, and 2.4 a third.
_STARVED_ERRORS_PER_SLOT = 1.5
# Design limits: on the bearers that are remembered, and on an error's text in a log line.
_MAX_BEARERS, _MAX_ERROR_LENGTH = 65_536, 300

# The bound is far above any true count or rate, and keeps sums finite.
_Amount = Annotated[float, Field(ge=0, le=1e15)]
_Index = Annotated[int, Field(ge=0, le=0xFFFF)]
_Mcs = Annotated[int, Field(ge=0, le=31)]
_Rank = Annotated[float, Field(ge=0, le=8)]


class _Ue(BaseModel):
    """Rates are in bit/s of acknowledged transport blocks, and queues in bytes."""

    ue: _Index | None = None
    rnti: _Index
    pci: _Index
    cqi: int = NO_CQI
    dl_brate: _Amount = nan
    ul_brate: _Amount = nan
    dl_bs: _Amount = nan
    bsr: _Amount = nan
    dl_mcs: _Mcs = 0
    ul_mcs: _Mcs = 0
    dl_ri: _Rank = 1
    ul_ri: _Rank = 1
    dl_nof_ok: _Amount = 0
    dl_nof_nok: _Amount = 0
    ul_nof_ok: _Amount = 0
    ul_nof_nok: _Amount = 0


class _CellMetrics(BaseModel):
    pci: _Index | None = None
    error_indication_count: _Amount = 0


class _Cell(BaseModel):
    cell_metrics: _CellMetrics = _CellMetrics()
    ue_list: Annotated[list[_Ue], Field(fail_fast=True)] = []


class _RlcTx(BaseModel):
    num_sdus: _Amount = 0
    num_sdu_bytes: _Amount = 0
    sum_sdu_latency_us: _Amount = 0


class _Rlc(BaseModel):
    ue_id: _Index
    drb_id: _Index
    tx: _RlcTx = _RlcTx()


class _Message(BaseModel):
    cells: Annotated[list[_Cell], Field(fail_fast=True)] | None = None
    rlc_metrics: _Rlc | None = None
    cmd: str | None = None
    error: str | None = None


class _UeHistory(NamedTuple):
    """What one report needs from those before it."""

    queue_bytes: float = nan
    dl_rank: float = nan


@lru_cache(maxsize=1024)  # a slice goes through the same few ratios
def encode_command(command: RatioCommand) -> str:
    """Return the request, which has both ratios, since the DU resets one that is left out."""
    plmn, sst, sd = command.slice_id
    member = {"plmn": plmn.mcc + plmn.mnc, "sst": sst} | ({"sd": int(sd, 16)} if sd else {})
    policies = {
        "resourceType": "PRB",
        "rRMPolicyMemberList": [member],
        "min_prb_policy_ratio": command.minimum,
        "max_prb_policy_ratio": command.maximum,
    }
    return json.dumps({"cmd": "rrm_policy_ratio_set", "policies": policies})


def _backlog_kbit(queue_bytes: float, served_kbps: float) -> float:
    kbit = queue_bytes * 8 / 1000
    in_transit_kbit = 2 * PACKET_KBIT + (served_kbps * _IN_TRANSIT_S if served_kbps > 0 else 0)
    return 0.0 if kbit <= in_transit_kbit else kbit


def _delivered_kbps(by_mcs: list[float], index: int, rank: float, ok: float, nok: float) -> float:
    """Return what a PRB delivered, net of HARQ failures, or NaN if no block was delivered."""
    return by_mcs[index] * rank * ok / (ok + nok) if ok and index < len(by_mcs) else nan


class Decoder:
    """Turns one connection's messages into UEs' reports, and replies to single commands.

    Attributes:
        num_starved: How many of a cell's reports had their rates dropped, for the slots it missed.
    """

    def __init__(self, config: GnbConfig) -> None:
        self._cells = config.cells
        self._cell_index = {cell.pci: index for index, cell in enumerate(config.cells)}
        self._by_mcs = [[mcs.kbps_per_prb(cell, d) for d in Direction] for cell in config.cells]
        slots = config.report_period_ms * max(cell.carrier.scs_khz for cell in config.cells) / 15
        self._most_errors = _STARVED_ERRORS_PER_SLOT * slots
        self._num_reports = self.num_starved = 0
        self._history: dict[tuple[int, int], _UeHistory] = {}
        # By UE index and DRB: the last RLC report, and the number of reports before it.
        self._bearers: dict[tuple[int, int], tuple[_RlcTx, int]] = {}

    def decode(self, text: str | bytes) -> list[UeReport] | Reply | None:
        """Return None for a message that is no report or reply by itself.

        Raises:
            RefusalError: It is malformed, or from a cell that the configuration does not have.
        """
        try:
            message = _Message.model_validate_json(text)
        except ValidationError as error:
            detail = f"a message was dropped: {describe(error)[:_MAX_ERROR_LENGTH]}"
            raise RefusalError(Cause.TRANSFER_SYNTAX_ERROR, detail) from None
        if message.cells is not None:
            return self._reports(message.cells)
        if message.cmd is not None or message.error is not None:
            return Reply(None if message.error is None else repr(message.error[:_MAX_ERROR_LENGTH]))
        if (rlc := message.rlc_metrics) and len(self._bearers) < _MAX_BEARERS:
            self._bearers[rlc.ue_id, rlc.drb_id] = rlc.tx, self._num_reports
        return None

    def _reports(self, cells: list[_Cell]) -> list[UeReport]:
        ues = [ue for cell in cells for ue in cell.ue_list]
        pcis = {cell.cell_metrics.pci for cell in cells} | {ue.pci for ue in ues}
        if foreign := pcis - self._cell_index.keys() - {None}:
            detail = f"it has a cell with PCI {foreign.pop()}, which --gnb-config does not"
            raise RefusalError(Cause.SEMANTIC_ERROR, f"a report was dropped: {detail}")
        self._num_reports += 1
        recent: dict[int | None, list[_RlcTx]] = {ue.ue: [] for ue in ues}
        self._bearers = {key: last for key, last in self._bearers.items() if key[0] in recent}
        for (index, _), (tx, number) in self._bearers.items():
            is_fresh = self._num_reports - number <= _RLC_LIFETIME_REPORTS
            recent[index].append(tx if is_fresh else _RlcTx())
        for cell in cells:
            if cell.cell_metrics.error_indication_count > self._most_errors:
                self.num_starved += 1
                for ue in cell.ue_list:
                    ue.dl_brate = ue.ul_brate = nan
        earlier, self._history = self._history, {}
        return [
            self._report(ue, earlier.get((ue.pci, ue.rnti), _UeHistory()), recent[ue.ue])
            for ue in ues
        ]

    def _report(self, ue: _Ue, earlier: _UeHistory, bearers: list[_RlcTx]) -> UeReport:
        cell, has_csi = self._cell_index[ue.pci], 0 <= ue.cqi <= MAX_CQI
        carrier, (downlink, uplink) = self._cells[cell].carrier, self._by_mcs[cell]
        # The DU writes a rank of 1 for a period in which it learned none.
        dl_rank = ue.dl_ri if has_csi or carrier.dl_layers == 1 else earlier.dl_rank
        self._history[ue.pci, ue.rnti] = _UeHistory(ue.dl_bs, dl_rank)
        ul_rank = ue.ul_ri if ue.ul_ri > 1 else carrier.ul_layers
        dl_kbps, ul_kbps = ue.dl_brate / 1000, ue.ul_brate / 1000
        dl_kbit = _backlog_kbit(ue.dl_bs, dl_kbps)

        delay_ms, num_sdus = nan, sum(tx.num_sdus for tx in bearers)
        allowed_bytes = _STEADY_SHARE * sum(tx.num_sdu_bytes for tx in bearers)
        if num_sdus and (not dl_kbit or abs(ue.dl_bs - earlier.queue_bytes) <= allowed_bytes):
            delay_ms = sum(tx.sum_sdu_latency_us for tx in bearers) / num_sdus / 1000 or nan
        # The sum has 32 bits, which a long queue overflows. Then it falls short of Little's law.
        if 2 * delay_ms * dl_kbps < 1000 * dl_kbit:
            delay_ms = nan
        return UeReport(
            UeKey(cell, ue.rnti, None, has_bearer=bool(bearers)),
            cqi=ue.cqi if has_csi else NO_CQI,
            served_kbps=(dl_kbps, ul_kbps),
            buffer_kbit=(dl_kbit, _backlog_kbit(ue.bsr, ul_kbps)),
            delay_ms=(delay_ms, nan),
            kbps_per_prb=(
                _delivered_kbps(downlink, ue.dl_mcs, dl_rank, ue.dl_nof_ok, ue.dl_nof_nok),
                _delivered_kbps(uplink, ue.ul_mcs, ul_rank, ue.ul_nof_ok, ue.ul_nof_nok),
            ),
        )
