"""Each target takes bytes, and may raise only the error that is meant for users."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from fuzz.e2ap_target import E2AP_SEEDS, e2ap
from support.cells import SteadyCells, decide, node_info, scope
from support.policies import allocation, signal, sla_target, tail_sla
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import RefusalError
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.topology import Direction
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.signals import signal_json, unpack_region
from tandem_ric.interfaces.a1.types import POLICY_TYPES, parse_policy
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.setup import decode_setup, encode_setup
from tandem_ric.models import shipped_model
from tandem_ric.traces import load_traces
from tandem_ric.xapp.state.inventory import NodeInventory
from tandem_ric.xapp.state.policy import Policy, PolicyRecord, policy_key

NODE = node_info()
MODEL = Model.from_bytes(shipped_model())
SLAS = [Sla(scope(1 + metric), Direction.DOWNLINK, metric, 900, 0.9, 100) for metric in Metric]
EVERY_LEVEL = np.ones(signal_space(NODE), dtype=bool)
_cells = SteadyCells(NODE)
HONEST = [_cells.step() for _ in range(10)]
_folder = tempfile.TemporaryDirectory()


def e2(data):
    """Whatever is accepted must give a control that the node can carry out, and a sane learner."""
    with suppress(RefusalError):
        message = codec.parse_node_message(data)
        if message.HasField("setup"):
            decode_setup(message.setup)
            return
        indication, _ = codec.decode_indication(message.indication, NODE)
        controller, learner = Controller(NODE, SLICERS["duac"](MODEL)), Olas(signal_space(NODE))
        controller.amend([], SLAS)
        control = decide(controller, indication)
        for report in controller.after_send():
            learner.learn(report.with_assumptions())
        assert (control.quota_prbs.sum(axis=2) <= NODE.prbs).all()
        assert (control.ue_prbs >= 0).all()
        assert (control.ue_prbs.sum(axis=1) <= 100 + 1e-6).all()
        assert np.isfinite(learner.beliefs()).all()


def policies(data):
    network = NodeInventory()
    network.replace(NODE.node_id, NODE)
    for type_id in POLICY_TYPES:
        with suppress(InputError):
            parse_policy(type_id, data)
            record = PolicyRecord(policy=json.loads(data), updated_by="", updated_at="")
            stored = PolicyRecord.from_bytes("p", record.to_bytes())
            policy = Policy.read(policy_key(type_id, "p"), stored, 0.95)
            controller = Controller(NODE, SLICERS["duac"](MODEL))
            if not network.objection(policy):
                controller.amend([], policy.statements)
            if policy.pin and policy.pin.region:
                controller.aggregator.set_region(unpack_region(policy.pin.region))
            assert np.isfinite(decide(controller, HONEST[-1]).ue_prbs).all()
            controller.after_send()


def traces(data):
    file = Path(_folder.name) / "trace.csv"
    file.write_bytes(data)
    with suppress(InputError):
        for trace in load_traces(file).traces:
            assert np.isfinite(trace.kbps).all()
            assert (trace.kbps >= 0).all()
            assert ((trace.cqi >= 1) & (trace.cqi <= 15)).all()
            assert trace.step_ms > 0


_PROPOSAL = Olas(signal_space(NODE)).propose(EVERY_LEVEL)
# Valid inputs for a fuzzer to start from.
SEEDS = {
    e2ap: E2AP_SEEDS,
    e2: [
        pb.NodeMessage(setup=encode_setup(NODE, 1)).SerializeToString(),
        pb.NodeMessage(indication=codec.encode_indication(HONEST[-1])).SerializeToString(),
    ],
    policies: [
        json.dumps(policy).encode()
        for policy in (
            sla_target(cells=[1], guaDlThptPerSlice=5000, maxUlThptPerUe=70.5),
            tail_sla(maxDelayMs=20, probability=0.99, windowMs=300, priority=2),
            allocation(dedicatedPrbRatio=5, maxPrbRatio=80, scheduler="proportional"),
            signal([[1, 2]]),
            signal_json("test", _PROPOSAL, 5),
        )
    ],
    traces: [
        b"time,ue,dl_kbps,ul_kbps,cqi,application\n0,a,24,3,11,video\n0.5,a,0,0,12,video\n",
        b"Timestamp;CQI;DL_bitrate;UL_bitrate\r\n2020.01.02_03.04.05;-;1,5;2\r\n"
        b"2020.01.02_03.04.06;7;8;9\r\n",
        b"Timestamp,IMSI,tx_brate downlink [Mbps],dl_cqi,rx_brate uplink [Mbps]\n"
        b"1700000000000,7,0.5,9.5,0.1\n1700000000250,7,0.2,0.1,0.3\n",
    ],
}
