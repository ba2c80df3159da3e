"""Indications recorded from a simulation, so that a benchmark's node costs next to nothing."""

import dataclasses

import numpy as np

from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.lab.simulation import Simulation
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import synthetic_traces

MODEL = Model.from_bytes(shipped_model())
_SLICES = (
    ("video", {"min_rate_kbps": 2000.0, "probability": 0.95}),
    ("video", {"min_rate_kbps": 1000.0, "probability": 0.99}),
    ("download", {"min_rate_kbps": 8000.0, "probability": 0.75}),
    ("download", {"min_rate_kbps": 4000.0, "probability": 0.9}),
    ("urllc", {"max_delay_ms": 20.0, "probability": 0.99}),
)


def simulation(cells, ues_per_cell, seed=0):
    """Five slices with an SLA each, at load 1."""
    slices = [
        {
            "name": f"s{i}",
            "sst": i + 1,
            "application": kind,
            "ues": ues_per_cell // 5,
            "slas": [sla],
        }
        for i, (kind, sla) in enumerate(_SLICES)
    ]
    spec = {"name": "bench", "load": 1.0, "slices": slices}
    scenario = Scenario.model_validate(spec | {"cells": [{"count": cells}]})
    world = World(scenario, synthetic_traces(seed).traces, seed, ticks=600)
    return Simulation(world, Olas(signal_space(world.node)), SLICERS["duac"](MODEL))


@dataclasses.dataclass
class Recording:
    """A node's indications, made once, for a benchmark to replay."""

    node: object
    slas: list
    decisions: list
    churn: bool = False  # whether one UE leaves and another comes in each tick

    @classmethod
    def make(cls, cells, ues_per_cell, rounds, seed=0):
        run = simulation(cells, ues_per_cell, seed)
        run.run(100)
        decisions = []
        for _ in range(rounds * run.world.node.round_ticks):
            run.tick()
            decisions.append(run.controller.latest)
        everywhere = [
            dataclasses.replace(s, scope=type(s.scope)(s.scope.slice_id)) for s in run.world.slas
        ]
        return cls(run.world.node, everywhere, decisions)

    def as_node(self, number):
        """Return the same traffic as another node, with cells of its own."""
        first = number * len(self.node.cell_numbers)
        cells = tuple(first + cell for cell in self.node.cell_numbers)
        node = dataclasses.replace(self.node, node_id=f"bench-{number}", cell_numbers=cells)
        return dataclasses.replace(self, node=node)

    def indication(self, tick):
        """Play in a loop, with ticks and rounds that count on."""
        indication = self.decisions[tick % len(self.decisions)].usage.indication
        scores = [
            dataclasses.replace(s, round=tick // self.node.round_ticks) for s in indication.scores
        ]
        place = np.arange(len(indication.ue_id))
        ue_id = tick - (tick - place) % len(place) if self.churn else indication.ue_id
        return dataclasses.replace(indication, tick=tick, ue_id=ue_id, scores=tuple(scores))
