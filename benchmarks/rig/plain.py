"""The baseline: a unary call, a message per UE, a torch module per slice, a Redis write a tick.

It takes one cell at a time through Tandem's own controller, so that it makes the same decisions.
It has no rApp to serve, so it is spared regions and A1.

python -m rig.plain PORT REDIS_PORT
"""

import dataclasses
import json
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np

from rig.recordings import MODEL, Recording
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import Demand, Indication, Scores
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.interfaces.e2.channel import SERVER_OPTIONS

sys.path.append(str(Path(__file__).parent))
pb = grpc.protos("plain.proto")
METHOD = "/Plain/Decide"
_FIELDS = ("served_kbps", "buffer_kbit", "delay_ms", "wanted_kbps", "offered_kbps")


def encode(decision):
    """Return the `Report` for a recorded tick, without its node and tick."""
    indication, members = decision.usage.indication, decision.usage.links.members
    columns = (
        indication.served_kbps,
        indication.buffer_kbit,
        indication.delay_ms,
        *dataclasses.astuple(indication.demand),
    )
    values = np.transpose(columns).tolist()  # by UE, direction and field
    report = pb.Report()
    for cell, levels in enumerate(indication.levels.tolist()):
        scores = [value for s in indication.scores for value in s.value[s.cell == cell]]
        report.cells.add(
            used_prbs=indication.used_prbs[:, cell].ravel(), levels=levels, scores=scores
        )
    for ue, links in enumerate(values):
        report.cells[members.cell[ue]].ues.add(
            id=indication.ue_id[ue],
            slice=members.slice[ue],
            cqi=indication.cqi[ue],
            links=[pb.Link(**dict(zip(_FIELDS, link, strict=True))) for link in links],
        )
    return report


def _indication(tick, cell, node):
    rows = [[[getattr(link, name) for name in _FIELDS] for link in ue.links] for ue in cell.ues]
    served, buffer, delay, wanted, offered = np.transpose(rows).copy()
    scores = Scores(
        tick // node.round_ticks, np.zeros(len(cell.scores), int), np.array(cell.scores)
    )
    return Indication(
        tick=tick,
        ue_count=np.bincount([ue.slice for ue in cell.ues], minlength=node.shape[2])[None],
        ue_id=np.array([ue.id for ue in cell.ues]),
        cqi=np.array([ue.cqi for ue in cell.ues]),
        served_kbps=served,
        buffer_kbit=buffer,
        delay_ms=delay,
        used_prbs=np.reshape(cell.used_prbs, node.shape),
        levels=np.array([cell.levels]),
        demand=Demand(wanted, offered),
        scores=(scores,) if cell.scores else (),
    )


class TorchActors:
    """The shipped model's weights, in one module per slice."""

    def __init__(self):
        import torch

        from tandem_ric.lab.slicing.networks import Actor

        torch.set_num_threads(1)
        self._torch, self.feature_range = torch, MODEL.feature_range
        self._actors = defaultdict(lambda: Actor(MODEL).double().eval())

    def act(self, features):
        with self._torch.no_grad():
            rows = self._torch.from_numpy(features)
            return np.array([self._actors[i](row).numpy() for i, row in enumerate(rows)])


def serve(port, redis_port):
    import redis

    store, actors = redis.Redis("127.0.0.1", redis_port), TorchActors()
    template = Recording.make(cells=1, ues_per_cell=30, rounds=1)

    def new_controller():
        controller = Controller(template.node, SLICERS["duac"](actors))
        controller.amend([], template.slas)
        return controller

    controllers = defaultdict(new_controller)

    def decide(report, _):
        decision, state = pb.Decision(), []
        for index, cell in enumerate(report.cells):
            controller = controllers[report.node_id, index]
            control = controller.decide(
                controller.measure(_indication(report.tick, cell, template.node))
            )
            controller.after_send()
            shares = zip(control.ue_id.tolist(), *control.ue_prbs.tolist(), strict=True)
            decision.cells.add(
                quota_prbs=control.quota_prbs.ravel(),
                schedulers=control.scheduler.ravel(),
                grants=[pb.Grant(ue_id=ue, dl_prbs=dl, ul_prbs=ul) for ue, dl, ul in shares],
            )
            state.append(control.quota_prbs.tolist())
        store.set(f"plain/{report.node_id}", json.dumps(state))
        return decision

    handler = grpc.unary_unary_rpc_method_handler(
        decide, pb.Report.FromString, pb.Decision.SerializeToString
    )
    # More workers would only contend for the interpreter.
    server = grpc.server(ThreadPoolExecutor(1), options=SERVER_OPTIONS)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler("Plain", {"Decide": handler})]
    )
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
