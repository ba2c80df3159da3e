"""The E2 setup request: a node's description of itself."""

import base64
import logging
import re
import statistics

import numpy as np
from google.protobuf.message import DecodeError

from tandem_ric.core import topology
from tandem_ric.core.capabilities import (
    MAX_CONTROL_PERIOD_TICKS,
    Capabilities,
    ControlKind,
    MeasurementKind,
)
from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.core.radio.link import MAX_CQI
from tandem_ric.core.ratios import Ratios, RrmPolicy
from tandem_ric.core.topology import NodeInfo, Plmn, SliceId, TrackingArea
from tandem_ric.interfaces.e2 import e2_pb2 as pb

log = logging.getLogger(__name__)

VERSION = 1
_HEX6 = "[0-9A-Fa-f]{6}"
_MAX_REASON_LENGTH = 500  # a design limit, since it is shown in policies' statuses


def encode_setup(node: NodeInfo, dialled_at_us: int) -> pb.SetupRequest:
    tables = node.cell_kbps_per_prb.swapaxes(0, 1).reshape(node.shape[1], -1).tolist()
    common = list(statistics.mode(map(tuple, tables)))
    cells = [
        pb.Cell(id=number, dl_prbs=dl, ul_prbs=ul, kbps_per_prb=() if own == common else own)
        for number, dl, ul, own in zip(node.cell_numbers, *node.prbs.tolist(), tables, strict=True)
    ]
    slices = [
        pb.Slice(name=name, sst=id_.sst, sd=id_.sd, closed_loop=s in node.closed_loop)
        for s, (name, id_) in enumerate(zip(node.slice_names, node.slice_ids, strict=True))
    ]
    return pb.SetupRequest(
        version=VERSION,
        node_id=node.node_id,
        dialled_at_us=dialled_at_us,
        mcc=node.area.plmn.mcc,
        mnc=node.area.plmn.mnc,
        tac=node.area.tac,
        rat=node.rat,
        cells=cells,
        slices=slices,
        kbps_per_prb=common,
        tick_ms=node.tick_ms,
        round_ticks=node.round_ticks,
        signal_levels=node.num_levels,
        capabilities=pb.Capabilities(**node.capabilities.to_json()),
        rrm_policy=_encode_rrm_policy(node.rrm_policy) if node.rrm_policy else None,
    )


def _encode_rrm_policy(policy: RrmPolicy) -> pb.RrmPolicy:
    return pb.RrmPolicy(
        dedicated=policy.dedicated.ravel().tolist(),
        minimum=policy.configured.minimum.ravel().tolist(),
        maximum=policy.configured.maximum.ravel().tolist(),
        locked=policy.locked,
        per_cell=policy.per_cell,
        delay_ms=policy.delay_ms,
    )


def _is_valid_rrm_policy(policy: pb.RrmPolicy, num_cells: int, num_slices: int) -> bool:
    ratios = policy.dedicated, policy.minimum, policy.maximum
    return (
        all(len(each) == num_cells * num_slices for each in ratios)
        and all(
            first <= second <= third <= 100 for first, second, third in zip(*ratios, strict=True)
        )
        and len(policy.locked) == num_slices
        and all(len(why) <= _MAX_REASON_LENGTH for why in policy.locked)
        and 0 <= policy.delay_ms <= 1000
    )


def _rrm_policy(setup: pb.SetupRequest) -> RrmPolicy | None:
    if not setup.HasField("rrm_policy"):
        return None
    policy = setup.rrm_policy
    ratios = np.array((policy.dedicated, policy.minimum, policy.maximum), dtype=np.int64)
    dedicated, minimum, maximum = ratios.reshape(3, len(setup.cells), -1)
    return RrmPolicy(
        Ratios(minimum, maximum), dedicated, tuple(policy.locked), policy.per_cell, policy.delay_ms
    )


def _faults(setup: pb.SetupRequest) -> list[str]:
    cells, slices = setup.cells, setup.slices
    tables = [setup.kbps_per_prb, *(cell.kbps_per_prb for cell in cells if cell.kbps_per_prb)]
    declared = setup.capabilities
    rules = {
        "node_id must be 1 to 64 letters, digits, '_', '.' or '-'": re.fullmatch(
            topology.NODE_ID_PATTERN, setup.node_id
        ),
        "mcc must be 3 digits, and mnc 2 or 3": re.fullmatch(
            "[0-9]{3} [0-9]{2,3}", f"{setup.mcc} {setup.mnc}"
        ),
        "dialled_at_us must be the node's clock": setup.dialled_at_us > 0,
        "tac must be 6 hex digits": re.fullmatch(_HEX6, setup.tac),
        "rat must be 'nr' or 'lte'": setup.rat in ("nr", "lte"),
        "cell ids must differ": len({cell.id for cell in cells}) == len(cells),
        f"a cell must have 1 to {topology.MAX_PRBS} PRBs each way": all(
            1 <= prbs <= topology.MAX_PRBS for c in cells for prbs in (c.dl_prbs, c.ul_prbs)
        ),
        "a slice needs a name of 1 to 64 characters, an sst up to 255 and an sd of 6 hex digits "
        "or none": all(
            0 < len(s.name) <= 64
            and (s.sst <= 255 or (s.sst == topology.NO_SST and s == slices[-1]))
            and re.fullmatch(f"({_HEX6})?", s.sd)
            for s in slices
        ),
        "slices must differ in name and in (sst, sd)": len(slices)
        == len({s.name for s in slices})
        == len({SliceId(Plmn(setup.mcc, setup.mnc), s.sst, s.sd) for s in slices}),
        "kbps_per_prb must be 32 rates from 0.001 to 1e6": all(
            len(rates) == 2 * (MAX_CQI + 1) and all(1e-3 <= rate <= 1e6 for rate in rates)
            for rates in tables
        ),
        "tick_ms must be 10 to 1000": 10 <= setup.tick_ms <= 1000,
        f"round_ticks must be 1 to {topology.MAX_ROUND_TICKS}": (
            1 <= setup.round_ticks <= topology.MAX_ROUND_TICKS
        ),
        f"signal_levels must be 2 to {topology.MAX_LEVELS}": (
            2 <= setup.signal_levels <= topology.MAX_LEVELS
        ),
        f"measures must be among {', '.join(MeasurementKind)}": (
            set(declared.measures) <= set(MeasurementKind)
        ),
        f"controls must be among {', '.join(ControlKind)}": (
            set(declared.controls) <= set(ControlKind)
        ),
        f"control_period_ticks must be at most {MAX_CONTROL_PERIOD_TICKS}": (
            declared.control_period_ticks <= MAX_CONTROL_PERIOD_TICKS
        ),
        "rrm_policy needs dedicated ≤ minimum ≤ maximum ≤ 100 for each cell and slice, a short "
        "entry in locked for each slice, and a delay_ms up to 1000": (
            not setup.HasField("rrm_policy")
            or _is_valid_rrm_policy(setup.rrm_policy, len(cells), len(slices))
        ),
    }
    return [rule for rule, holds in rules.items() if not holds]


def _capabilities(setup: pb.SetupRequest) -> Capabilities:
    if not setup.HasField("capabilities"):
        return Capabilities()
    return Capabilities(
        measures=frozenset(map(MeasurementKind, setup.capabilities.measures)),
        controls=frozenset(map(ControlKind, setup.capabilities.controls)),
        control_period_ticks=setup.capabilities.control_period_ticks or 1,
    )


def decode_setup(setup: pb.SetupRequest) -> NodeInfo:
    """Return the node that `setup` describes, or raise `RefusalError`."""
    if setup.version != VERSION:
        detail = f"the node speaks version {setup.version}, and this xApp speaks {VERSION}"
        raise RefusalError(Cause.FUNCTION_NOT_SUPPORTED, detail)
    for what, count, most in (
        ("cells", len(setup.cells), topology.MAX_CELLS),
        ("slices", len(setup.slices), topology.MAX_SLICES),
    ):
        if not 1 <= count <= most:
            raise RefusalError(Cause.RESOURCE_LIMIT, f"a node has 1 to {most} {what}, not {count}")
    if faults := _faults(setup):
        raise RefusalError(Cause.SEMANTIC_ERROR, "; ".join(faults))
    plmn, common = Plmn(setup.mcc, setup.mnc), list(setup.kbps_per_prb)
    tables = [np.reshape(list(cell.kbps_per_prb) or common, (2, -1)) for cell in setup.cells]
    return NodeInfo(
        node_id=setup.node_id,
        area=TrackingArea(plmn, setup.tac.lower()),
        rat="nr" if setup.rat == "nr" else "lte",
        cell_numbers=tuple(cell.id for cell in setup.cells),
        slice_ids=tuple(SliceId(plmn, s.sst, s.sd) for s in setup.slices),
        slice_names=tuple(s.name for s in setup.slices),
        prbs=np.array([[c.dl_prbs for c in setup.cells], [c.ul_prbs for c in setup.cells]]),
        kbps_per_prb=topology.node_rate_table(tables),
        tick_ms=setup.tick_ms,
        round_ticks=setup.round_ticks,
        num_levels=setup.signal_levels,
        capabilities=_capabilities(setup),
        rrm_policy=_rrm_policy(setup),
        closed_loop=tuple(s for s, each in enumerate(setup.slices) if each.closed_loop),
    )


def node_to_text(node: NodeInfo, dialled_at_us: int) -> str:
    """Return a node's setup request in base64, as the roster holds it for any driver's node."""
    setup = encode_setup(node, dialled_at_us)
    decode_setup(setup)  # refuses what the roster's readers would
    return base64.b64encode(setup.SerializeToString()).decode()


def node_from_text(text: str) -> NodeInfo | None:
    """Return None for what another version of Tandem may have put in the roster."""
    try:
        return decode_setup(pb.SetupRequest.FromString(base64.b64decode(text)))
    except (RefusalError, DecodeError, ValueError) as error:
        log.error("a node in the roster is ignored: %s", error)
        return None
