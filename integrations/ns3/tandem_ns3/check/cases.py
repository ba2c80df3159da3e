# SPDX-License-Identifier: Apache-2.0
"""Random scenarios, and the three nodes that run each. Every range here is chosen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from tandem_ns3.ran import LTE_PRBS
from tandem_ns3.world import Ns3World, WorldAtNs3Rates
from tandem_ric.scenario.assumptions import scaling_in_words
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import TraceSet, synthetic_traces

NS3, MEASURED, STOCK = "ns-3", "emulator, ns-3's rates", "emulator, stock rates"
NODES: dict[str, type[World]] = {NS3: Ns3World, MEASURED: WorldAtNs3Rates, STOCK: World}

_CLOSED_LOOP = {"traffic": "closed-loop"}
# A slice is named after its kind.
_KINDS: dict[str, dict[str, Any]] = {
    "backlogged": {"application": "download", "backlogged": True},
    "tcp-backlogged": {"application": "download", "backlogged": True, **_CLOSED_LOOP},
    "udp-video": {"application": "video"},
    "udp-download": {"application": "download"},
    "udp-urllc": {"application": "urllc"},
    "tcp-video": {"application": "video", **_CLOSED_LOOP},
    "tcp-download": {"application": "download", **_CLOSED_LOOP},
}

# Design limit: the cases that may be drawn for each one that a check uses.
MAX_DRAWS = 20


class Case(NamedTuple):
    """A scenario with its traces, and the seed and length of its runs."""

    scenario: Scenario
    logs: TraceSet
    seed: int
    ticks: int

    def __str__(self) -> str:
        scenario, scaling = self.scenario, scaling_in_words(self.metadata())
        size = f"{scenario.cells[0].dl_prbs} PRBs" + (
            f" at load {scenario.load:.2f}" if scenario.load else ""
        )
        return f"{scenario.name}: {size}, {self.logs.source}, {scaling}"

    def metadata(self) -> dict[str, Any]:
        with self.world(STOCK) as world:
            return world.metadata(self.logs)

    @contextmanager
    def world(self, node: str) -> Iterator[World]:
        world = NODES[node](self.scenario, self.logs.traces, self.seed, self.ticks)
        try:
            yield world
        finally:
            if isinstance(world, Ns3World):
                world.close()


def assumed(cases: Iterable[Case]) -> Iterator[str]:
    """Yield the lines that say what was assumed to read traces and to make traffic."""
    yield "Assumed"
    sentences = {sentence for case in cases for sentence in case.metadata()["assumptions"]}
    yield from (f"  {sentence}" for sentence in sorted(sentences))


def _slice(index: int, kind: str, ues: int, **keys: object) -> dict[str, Any]:
    return {"name": f"{index}-{kind}", "sst": index, "ues": ues, **_KINDS[kind], **keys}


def _cell(prbs: int) -> list[dict[str, int]]:
    return [{"dl_prbs": prbs, "ul_prbs": prbs}]


def mixed_traffic(rng: np.random.Generator) -> dict[str, Any]:
    """Draw any bandwidth, and 2 to 4 slices of any kind with 1 to 4 UEs each."""
    kinds = rng.choice(list(_KINDS), rng.integers(2, 5)).tolist()
    slices = [_slice(s, kind, int(rng.integers(1, 5))) for s, kind in enumerate(kinds, 1)]
    # A backlogged slice alone is above any load, and a load on sessions would add UEs.
    is_replayed = all(kind.startswith("udp") for kind in kinds)
    load = rng.uniform(0.5, 2) if is_replayed else None
    return {"cells": _cell(int(rng.choice(LTE_PRBS))), "slices": slices, "load": load}


def competing_slas(rng: np.random.Generator) -> dict[str, Any]:
    """Draw 3 or 4 backlogged slices whose guarantees are near what the cell carries."""
    slices = []
    for s in range(1, rng.integers(3, 5) + 1):
        probability = float(rng.choice([0.5, 0.75, 0.9, 0.95, 0.99]))  # the DUAC paper's
        slas = [{"min_rate_kbps": rng.uniform(100, 1000), "probability": probability}]
        kind = str(rng.choice(["backlogged", "tcp-backlogged"]))
        slices.append(_slice(s, kind, int(rng.integers(1, 4)), slas=slas))
    # Narrow cells, since each slicer needs a run and ns-3's time grows with the rate.
    cells, load = _cell(int(rng.choice([15, 25]))), rng.uniform(0.8, 1.3)
    return {"cells": cells, "slices": slices, "load": load, "load_scales": "guarantees"}


def draw_cases(
    draw: Callable[[np.random.Generator], dict[str, Any]],
    seed: int,
    ticks: int,
    logs: TraceSet | None,
) -> Iterator[Case]:
    """Yield cases without end. Every second one replays `logs`, and the rest synthetic traces."""
    for number in count(1):
        rng = np.random.default_rng([seed, number])
        scenario = Scenario.model_validate({"name": f"case-{number}", "rat": "lte"} | draw(rng))
        run_seed = int(rng.integers(2**31))
        traces = logs if logs and number % 2 == 0 else synthetic_traces(run_seed)
        yield Case(scenario, traces, run_seed, ticks)
