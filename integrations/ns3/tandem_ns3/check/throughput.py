# SPDX-License-Identifier: Apache-2.0
"""Each slice's throughput in the emulator and in ns-3, under the same fixed quotas and maxima."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from tandem_ns3.check.cases import MAX_DRAWS, MEASURED, NODES, NS3, STOCK, Case, assumed
from tandem_ric.core.arrays import Bools, Floats, Ints, ratio
from tandem_ric.core.controls import local_control
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.topology import Direction
from tandem_ric.errors import InputError

# The project's target for the emulator's error.
TOLERANCE = 0.10


class Comparison(NamedTuple):
    """One case of S slices.

    Attributes:
        quota_prbs, max_prbs: In both directions, shape (S,).
        kbps: By node, each slice's mean served rate, shape (2, S).
        cqi_match: The share of ns-3's reports of a UE that had the trace's CQI.
    """

    case: Case
    quota_prbs: Ints
    max_prbs: Ints
    kbps: dict[str, Floats]
    cqi_match: float

    @property
    def is_udp(self) -> Bools:
        """Whether each slice sends only UDP in ns-3. The others' uplink is acknowledgements."""
        slices = self.case.scenario.slices
        return np.array([not (spec.backlogged or spec.has_sessions) for spec in slices])

    def error(self, node: str) -> Floats:
        """Return `node`'s rates over ns-3's, less 1, shape (2, S). NaN is not comparable."""
        ours, theirs = self.kbps[node], self.kbps[NS3]
        error = np.where(ours + theirs > 0, ratio(ours, theirs, empty=np.inf) - 1, np.nan)
        # Such a slice has no TCP in the emulator, and so no acknowledgements.
        slices = self.case.scenario.slices
        error[Direction.UPLINK, [s.backlogged and s.traffic == "replay" for s in slices]] = np.nan
        return error


def _draw_bounds(case: Case) -> tuple[Ints, Ints]:
    """Split the cell at random among quotas and an unclaimed part, and cap half of the slices."""
    rng, prbs = np.random.default_rng(case.seed), case.scenario.cells[0].dl_prbs
    size = len(case.scenario.slices)
    quota = (prbs * rng.dirichlet(np.ones(size + 1))[:size]).astype(np.int64)
    cap = np.minimum(quota + rng.integers(1, prbs // 2, size), prbs)
    return quota, np.where(rng.random(size) < 0.5, cap, prbs)


def _run(case: Case, node: str, quota_prbs: Ints, max_prbs: Ints) -> tuple[Floats, Ints]:
    """Return the slices' mean rates (2, S), and the reported CQIs (ticks, U)."""
    with case.world(node) as world:
        shape = world.node.shape
        control = replace(
            local_control(world.node, world.cells.ue_id),
            quota_prbs=np.broadcast_to(quota_prbs, shape).copy(),
            max_prbs=np.broadcast_to(max_prbs, shape).copy(),
        )
        reports = []
        for tick in range(case.ticks):
            world.cells.apply(replace(control, tick=tick - 1))
            reports.append(world.step())
    ue_kbps = np.mean([report.served_kbps for report in reports], axis=0)
    kbps = Membership(reports[0].ue_count).total(ue_kbps)[:, 0]
    return kbps, np.array([report.cqi for report in reports])


def _depends_on_quotas(case: Case) -> bool:
    """Whether the quotas move some slice's downlink rate in the emulator beyond the tolerance."""
    quota_prbs, max_prbs = _draw_bounds(case)
    with_quotas, _ = _run(case, MEASURED, quota_prbs, max_prbs)
    without, _ = _run(case, MEASURED, 0 * quota_prbs, max_prbs)
    return not np.allclose(with_quotas[0], without[0], rtol=TOLERANCE)


def compare(case: Case) -> Comparison:
    bounds = _draw_bounds(case)
    runs = {node: _run(case, node, *bounds) for node in NODES}
    cqi_match = float(np.mean(runs[NS3][1] == runs[STOCK][1].clip(min=1)))
    return Comparison(case, *bounds, {node: run[0] for node, run in runs.items()}, cqi_match)


def _rows(result: Comparison) -> Iterator[str]:
    yield f"{result.case}; {result.cqi_match:.1%} of CQIs as in the traces"
    for s, spec in enumerate(result.case.scenario.slices):
        row = f"  {spec.name:17}{spec.ues:4}{result.quota_prbs[s]:6}{result.max_prbs[s]:5}"
        for d in Direction:
            errors = (result.error(node)[d, s] for node in (MEASURED, STOCK))
            row += f"{result.kbps[NS3][d, s]:11,.0f}"
            row += "".join(f"{'–' if np.isnan(e) else f'{e:+.1%}':>9}" for e in errors)
        yield row


def _totals(title: str, by_case: list[Floats]) -> Iterator[str]:
    """Sum up some of each case's errors, if there are any."""
    by_case = [np.abs(each[~np.isnan(each)]) for each in by_case if not np.isnan(each).all()]
    if by_case:
        errors = np.concatenate(by_case)
        num_good = sum((each <= TOLERANCE).all() for each in by_case)
        yield (
            f"  {title}: {(errors <= TOLERANCE).sum()} of {len(errors)} slices within "
            f"{TOLERANCE:.0%}, and all in {num_good} of {len(by_case)} cases; "
            f"median {np.median(errors):.1%}, worst {errors.max():.1%}"
        )


def report(cases: Iterable[Case], count: int) -> Iterator[str]:
    """Run the first `count` cases in which quotas matter, and yield a report line by line."""
    yield "ns-3's kbit/s, and the emulator's error with ns-3's rates and with its stock rates"
    columns = f"{'ns-3':>11}{'measured':>9}{'stock':>9}"
    yield f"{'downlink':>45}{'uplink':>29}"
    yield f"  {'slice':17}{'UEs':>4}{'quota':>6}{'max':>5}{columns * 2}"
    results = []
    for case in islice(filter(_depends_on_quotas, islice(cases, MAX_DRAWS * count)), count):
        results.append(compare(case))
        yield from _rows(results[-1])
    if len(results) < count:
        raise InputError(f"quotas matter in only {len(results)} cases; give more --ticks")
    yield from assumed(result.case for result in results)
    for node in (MEASURED, STOCK):
        downlink, uplink = zip(*(result.error(node) for result in results), strict=True)
        uplinks = [(errors, result.is_udp) for errors, result in zip(uplink, results, strict=True)]
        yield node
        yield from _totals("downlink", list(downlink))
        yield from _totals("uplink UDP", [errors[is_udp] for errors, is_udp in uplinks])
        yield from _totals("uplink TCP ACKs", [errors[~is_udp] for errors, is_udp in uplinks])
