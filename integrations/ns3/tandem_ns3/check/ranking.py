# SPDX-License-Identifier: Apache-2.0
"""The order of the slicers by SLA attainment, in the emulator and in ns-3."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, islice

import numpy as np

from tandem_ns3.check.cases import MAX_DRAWS, MEASURED, NODES, NS3, STOCK, Case, assumed
from tandem_ric.cli.choices import load_model
from tandem_ric.core.arrays import Floats
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.errors import InputError
from tandem_ric.lab.simulation import Simulation

# Chosen: three windows in a run of a minute.
TIE = 0.05
# Chosen: a case tells slicers apart if the best and the worst are this far apart in the emulator.
MIN_SPREAD = 0.2


def attainment(case: Case, node: str) -> Floats:
    """Return for each slicer the mean over SLAs of min(1, share of windows met / target)."""
    model, means = load_model(None), []
    for make_slicer in SLICERS.values():
        with case.world(node) as world:
            simulation = Simulation(world, None, make_slicer(model))
            simulation.run(case.ticks)
        slas = [sla for each in summarise(simulation.controller).slices for sla in each.slas]
        judged = [min(sla.attained / sla.target, 1) for sla in slas if sla.attained is not None]
        means.append(np.mean(judged))
    return np.array(means)


def pair_verdicts(ours: Floats, theirs: Floats) -> Counter[str]:
    """Count the pairs of slicers by how two nodes order them."""
    verdicts: Counter[str] = Counter()
    for a, b in combinations(range(len(ours)), 2):
        gaps = np.array([ours[a] - ours[b], theirs[a] - theirs[b]])
        first, second = np.sign(gaps) * (np.abs(gaps) >= TIE)
        if first == second:
            verdicts["in the same order" if first else "tied on both"] += 1
        else:
            verdicts["reversed" if first and second else "tied on one"] += 1
    return verdicts


def _rows(title: str, results: dict[str, Floats]) -> Iterator[str]:
    yield title
    for node in NODES:
        yield f"  {node:24}" + "".join(f"{value:15.3f}" for value in results[node])


def _in_words(verdicts: Counter[str]) -> str:
    kinds = "in the same order", "tied on both", "tied on one", "reversed"
    return ", ".join(f"{verdicts[kind]} {kind}" for kind in kinds)


def report(cases: Iterable[Case], count: int) -> Iterator[str]:
    """Run the first `count` cases that tell slicers apart, and yield the lines of a report."""
    screened = ((case, attainment(case, MEASURED)) for case in islice(cases, MAX_DRAWS * count))
    telling = ((case, ours) for case, ours in screened if np.ptp(ours) >= MIN_SPREAD)
    chosen, results = list(islice(telling, count)), []
    if len(chosen) < count:
        raise InputError(f"only {len(chosen)} cases tell the slicers apart; give more --ticks")
    yield from assumed(case for case, _ in chosen)
    yield f"{'SLA attainment':26}" + "".join(f"{name:>15}" for name in SLICERS)
    for case, ours in chosen:
        results.append({MEASURED: ours} | {node: attainment(case, node) for node in (NS3, STOCK)})
        yield from _rows(str(case), results[-1])
    means = {node: np.mean([each[node] for each in results], axis=0) for node in NODES}
    yield from _rows("mean", means)
    yield f"Pairs of slicers, against ns-3. A gap under {TIE} is a tie."
    for node in (MEASURED, STOCK):
        by_case = sum((pair_verdicts(each[node], each[NS3]) for each in results), Counter[str]())
        yield f"  {node}, in each case: {_in_words(by_case)}"
        yield f"  {node}, in the mean: {_in_words(pair_verdicts(means[node], means[NS3]))}"
