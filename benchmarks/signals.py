"""Compare the signal learners with no RIC, simple rules, MABWiser and Vowpal Wabbit.

    python benchmarks/signals.py --traces raca-5g.zip [--quick] [--only players]

It needs the `bench` extra. Each finished run is kept under --out, so the benchmark resumes where
it stopped; delete that folder to measure again. docs/results.md explains the tables.
"""

import argparse
import re
import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from signal_learners.closed_loop import LoopSetup
from signal_learners.closed_loop_tables import ClosedLoopBenchmark
from signal_learners.mix_tables import MixBenchmark
from signal_learners.scenario_one import ScenarioOneBenchmark
from tandem_ric.cli.options import read_traces
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.rounds import SignalSpace
from tandem_ric.core.signals.switchback import Design
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.results import versioned_folder
from tandem_ric.lab.signals.paper import ScenarioOne, run_bandit
from tandem_ric.scenario.node_profiles import NODE_PROFILES
from tandem_ric.traces import Trace

PARTS = ("players", "estimate", "scenario-one", "replay", "swing", "faults", "costs")


def clock(owner: object, method: str) -> list[float]:
    """Return a list that gets the processor seconds of each later call of a method."""
    seconds, call = [], getattr(owner, method)

    def timed(*arguments: object) -> object:
        start = time.process_time()
        result = call(*arguments)
        seconds.append(time.process_time() - start)
        return result

    setattr(owner, method, timed)
    return seconds


def loop_costs(traces: Sequence[Trace], cells: int, rounds: int) -> list[tuple[str, str]]:
    setup = LoopSetup(traces, range(cells), load=1.0)
    learner, experiment = Olas(setup.space), Experiment(setup.scenario, traces, seed=0, ticks=1000)
    simulation = experiment.start(Candidate(make_learner=lambda *_: learner))
    simulation.run(200)
    observe = clock(simulation.controller.aggregator, "observe")
    propose, learn = clock(learner, "propose"), clock(learner, "learn")
    simulation.run(10 * rounds)
    rapp_us = 1e6 * (sum(propose) + sum(learn)) / rounds / cells
    return [
        (
            f"xApp, per tick and cell, in batches of {cells}",
            f"{1e6 * np.mean(observe) / cells:.1f} µs",
        ),
        (f"rApp, per round and cell, in batches of {cells}", f"{rapp_us:.0f} µs"),
    ]


def large_problem_costs(rounds: int) -> list[tuple[str, str]]:
    scenario = ScenarioOne([0], resources=16, levels=32)
    learner = Olas(scenario.space)
    run_bandit(scenario, learner, 2)
    propose, learn = clock(learner, "propose"), clock(learner, "learn")
    run_bandit(scenario, learner, rounds)
    return [
        (f"{name} at K = 16, Q = 32: median, longest", f"{np.median(ms):.0f} ms, {ms.max():.0f} ms")
        for name, ms in (("A choice", 1e3 * np.array(propose)), ("Learning", 1e3 * np.array(learn)))
    ]


def memory_costs(traces: Sequence[Trace], rounds: int) -> list[tuple[str, str]]:
    space = SignalSpace(1, 2, 5)
    learner = Olas(space)
    region = learner.propose(np.ones(space, dtype=bool)).region
    region_arrays = region.centre, region.shape, region.by_level, region.by_load, region.loads
    experiment = Experiment(LoopSetup(traces, [0], load=1.0).scenario, traces, seed=0, ticks=1000)
    simulation, held_kb = experiment.start(Candidate(make_learner=lambda *_: learner)), []
    tracemalloc.start()
    for more_rounds in (rounds, 4 * rounds):
        simulation.run(10 * more_rounds)
        held_kb.append(f"{tracemalloc.get_traced_memory()[0] / 1000:.0f} kB")
    tracemalloc.stop()
    return [
        ("A cell's state", f"{sum(a.nbytes for a in learner.state.values()) / 1000:.1f} kB"),
        ("A cell's region", f"{sum(a.nbytes for a in region_arrays) / 1000:.1f} kB"),
        (f"Memory the loop has added by rounds {rounds} and {5 * rounds}", ", ".join(held_kb)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--traces", type=Path, help="default: synthetic")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks/signals"))
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    parser.add_argument("--node-profile", choices=NODE_PROFILES, action="append")
    parser.add_argument("--runs", type=int, default=100, help="for the live estimate")
    parser.add_argument("--quick", action="store_true", help="few seeds and short runs")
    options = parser.parse_args()
    threadpool_limits(1)  # idle BLAS threads spin, and would count as processor time
    parts, quick = options.only or PARTS, options.quick
    folder = versioned_folder(options.out) / ("quick" if quick else "full")
    trace_set = read_traces(options.traces, seed=0)
    traces, rounds = trace_set.traces, 40 if quick else 500

    source = re.sub(r"\W+", "-", trace_set.source).strip("-")
    profiles = options.node_profile or list(NODE_PROFILES)
    design = Design(2, period_rounds=2, washout_rounds=1, short_cycles=4) if quick else Design()
    cells, mix_rounds = (4, 8) if quick else (24, rounds)
    mixes = MixBenchmark(folder / f"players-{source}", traces, cells, mix_rounds, design)

    for profile in profiles if "players" in parts else ():
        print(f"Players on {trace_set.source}: {mix_rounds} rounds, {cells} cells\n")
        print(mixes.gain_table(profile), mixes.stall_table(profile), sep="\n", flush=True)
        if profile == "full":
            print(mixes.newcomer_table(trained=4 if quick else 20), flush=True)
    for profile in profiles if "estimate" in parts else ():
        print(mixes.estimate_table(4 if quick else options.runs, 1.5, profile), flush=True)
    if "scenario-one" in parts:
        seeds, tuning_seeds = (6, 3) if quick else (200, 24)
        print(f"Scenario I: regret after {rounds} rounds, {seeds} seeds\n")
        print(
            ScenarioOneBenchmark(folder / "scenario-one", seeds, tuning_seeds, rounds).table(),
            flush=True,
        )
    seeds, copies = (4, 4) if quick else (20, 15)
    loop = ClosedLoopBenchmark(folder / f"replay-{source}", traces, seeds, rounds, copies)
    tables = {"replay": loop.load_table, "swing": loop.swing_table, "faults": loop.regret_table}
    for part in (part for part in tables if part in parts):
        print(f"Replayed traffic from {trace_set.source}: {rounds} rounds, {seeds} seeds\n")
        print(tables[part](), flush=True)
    if "costs" in parts:
        rows = [*loop_costs(traces, 1, rounds), *loop_costs(traces, 100, rounds // 5)]
        rows += large_problem_costs(rounds // 10) + memory_costs(traces, max(rounds // 5, 70))
        print(markdown_table(["Cost", "Measured"], rows))


if __name__ == "__main__":
    main()
