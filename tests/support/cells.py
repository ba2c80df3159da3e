"""Small cells with steady traffic, whose results can be worked out by hand."""

from pathlib import Path

import numpy as np

from tandem_ric.core.control.controller import Controller
from tandem_ric.core.radio.applications import APPLICATIONS
from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.sla.statements import Scope
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.core.topology import NodeInfo, Plmn, SliceId, TrackingArea

REPLAYED_FILE = str(Path(__file__).with_name("replayed.toml"))
PLMN = Plmn("001", "01")
PLMN_JSON = {"mcc": "001", "mnc": "01"}
CQI = 10
KBPS_PER_PRB = 400.0  # at CQI 10, so a cell of 100 PRBs carries 40 Mbit/s


def scope(sst):
    return Scope(SliceId(PLMN, sst))


def slice_json(sst):
    return {"plmnId": PLMN_JSON, "sst": sst}


def cell_json(number):
    return {"plmnId": PLMN_JSON, "cId": {"ncI": number}}


def node_info(node_id="test", cells=(1,), slices=2, prbs=100):
    """Slices have sst 1, 2 and so on."""
    return NodeInfo(
        node_id=node_id,
        area=TrackingArea(PLMN, "000001"),
        rat="nr",
        cell_numbers=tuple(cells),
        slice_ids=tuple(SliceId(PLMN, sst) for sst in range(1, slices + 1)),
        slice_names=tuple(f"s{sst}" for sst in range(1, slices + 1)),
        prbs=np.full((2, len(cells)), prbs),
        kbps_per_prb=np.tile(KBPS_PER_PRB * np.maximum(np.arange(16), 1) / CQI, (2, 1)),
        tick_ms=100,
        round_ticks=10,
        num_levels=5,
    )


def decide(controller, indication):
    return controller.decide(controller.measure(indication))


class SteadyCells:
    """Two UEs per slice, each wanting `wanted_kbps` both ways until a test changes it."""

    def __init__(self, node=None, wanted_kbps=30_000.0, application="download"):
        self.node = node or node_info()
        ue_count = np.full(self.node.shape[1:], 2)
        applications = [APPLICATIONS[application]] * self.node.shape[2]
        self.model = CellModel(self.node, ue_count, applications, buffer_kbit=1480)
        self.wanted_kbps = np.full((*self.node.shape, 2), wanted_kbps)  # (2, C, S, UEs)
        self.cqi = np.full((*self.node.shape[1:], 2), CQI)

    def step(self):
        return self.model.step(self.wanted_kbps.reshape(2, -1).copy(), self.cqi.ravel().copy())

    def exchange(self, indication):
        raise NotImplementedError

    def run(self, ticks):
        """Return each UE's mean served rate over these ticks, shape (2, C, S, UEs)."""
        served = []
        for _ in range(ticks):
            self.last = self.step()
            self.exchange(self.last)
            served.append(self.last.served_kbps)
        return np.mean(served, axis=0).reshape(self.wanted_kbps.shape)

    def settled(self):
        """Return the rates once a change has had time to show."""
        self.run(60)
        return self.run(20)


class LocalCells(SteadyCells):
    """Under a controller in this process."""

    def __init__(self, *arguments, slicer=None, **options):
        super().__init__(*arguments, **options)
        self.slicer = slicer or PriorityRule()
        self.controller = Controller(self.node, self.slicer)

    def exchange(self, indication):
        self.model.apply(decide(self.controller, indication))
        self.controller.after_send()
