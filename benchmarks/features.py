"""Times each feature through the interface that users call, on a small input and a large one."""

import argparse
import dataclasses
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rig.nodes import round_trips_s, together
from rig.recordings import Recording
from rig.testbed import Testbed, cpu_s, memory_mb
from support.policies import path, put, tail_sla
from support.services import A1, command, eventually
from tandem_ric.interfaces.a1.types import TAIL_SLA
from tandem_ric.lab.output import markdown_table

SLICES = "".join(
    f'[[slices]]\nname = "{kind}"\nsst = {sst}\napplication = "{kind}"\nues = 15\n'
    for sst, kind in enumerate(("video", "download"), 1)
)


def median_ms(work, times=5):
    def once():
        began_s = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - began_s)

    once()
    return statistics.median(once() for _ in range(times))


def command_ms(*arguments, times=3):
    return median_ms(lambda: subprocess.run(arguments, check=True, capture_output=True), times)


def commands(folder, sizes):
    bare_ms = command_ms(sys.executable, "-c", "import typer", times=15)
    yield "`python -c 'import typer'`", bare_ms
    yield "`tandem --help`", command_ms(*command("--help"), times=15)
    for ticks in (10, 50_000)[sizes]:
        yield f"`simulate`, {ticks} ticks", command_ms(*command("simulate", "--ticks", ticks))
    for cells in (100, 1000)[sizes]:
        scenario = folder / f"{cells}.toml"
        scenario.write_text(f"load = 1.0\n{SLICES}[[cells]]\ncount = {cells}\n")
        run = command("simulate", scenario, "--ticks", 300)
        yield f"`simulate`, {cells} cells, 300 ticks", command_ms(*run, times=1)
    for rows in (100_000, 1_000_000)[sizes]:
        log = folder / f"{rows}.csv"
        log.write_text(
            "time,ue,dl_kbps\n" + "".join(f"{r // 50},{r % 50},{r % 997}\n" for r in range(rows))
        )
        yield f"`traces inspect`, {rows} rows", command_ms(*command("traces", "inspect", log))
    for seconds in (10, 100)[sizes]:
        state = "--state-dir", folder / f"state-{seconds}", "--port", 18_080
        run = command("up", "--speed", "max", "--ticks", 10 * seconds, *state)
        yield f"`up --speed max`, {10 * seconds} ticks", command_ms(*run, times=1)


def decisions(sizes):
    for cells, ues in ((1, 300), (1, 3000), (10, 30), (100, 30), (1000, 30))[sizes]:
        with Testbed() as testbed:
            (node,) = testbed.tandem_nodes([Recording.make(cells, ues, rounds=2)])
            times_s = round_trips_s(node, 100, period_s=max(cells / 10_000, 0.01))
            yield f"E2 round trip, {cells} × {ues} UEs", 1000 * statistics.median(times_s)


def policies(sizes):
    """Each policy is for a cell and slice of its own, among 2,000 connected cells."""
    recording = Recording.make(100, 5, rounds=1)

    def policy(number, kbps=100):
        return tail_sla(1 + number % 5, [1 + number // 5], direction="uplink", minRateKbps=kbps)

    with Testbed() as testbed:
        testbed.tandem_nodes([recording.as_node(number) for number in range(20)])
        xapp, stored, rates = testbed.ric, 0, iter(range(101, 10**6))
        for count in (10, 1000, 10_000)[sizes]:
            for number in range(stored, count):
                put(xapp, TAIL_SLA, policy(number), str(number))
            stored = count
            for name, call in (
                ("PUT", lambda: put(xapp, TAIL_SLA, policy(3, next(rates)), "3")),
                ("GET status", lambda: xapp.json(path(TAIL_SLA, "3") + "/status")),
                ("GET list", lambda: xapp.json(f"{A1}/{TAIL_SLA}/policies")),
            ):
                yield f"A1 {name}, {count} policies", median_ms(call, 41)
        xapp.kill()
        began_s = time.perf_counter()
        xapp.start().wait()
        yield f"xApp start, {stored} policies", 1000 * (time.perf_counter() - began_s)


def pages(sizes):
    for num_nodes, cells in ((1, 1), (1, 100), (10, 100))[sizes]:
        recording, size = Recording.make(cells, 30, rounds=2), f"{num_nodes * cells} cells"
        with Testbed() as testbed:
            nodes = testbed.tandem_nodes([recording.as_node(n) for n in range(num_nodes)])
            before_s = cpu_s(testbed.learner)
            together(nodes, lambda node: round_trips_s(node, 100, 0.1))
            yield f"rApp CPU per round, {size}", 1000 * (cpu_s(testbed.learner) - before_s) / 10
            eventually(lambda: testbed.learner.json("/v1/live")["cell"])
            for name, service, route in (
                ("xApp `/metrics`", testbed.ric, "/metrics"),
                ("rApp `/metrics`", testbed.learner, "/metrics"),
                ("The page's `/v1/live`", testbed.learner, "/v1/live"),
                ("rApp `/v1/cells`", testbed.learner, "/v1/cells"),
            ):
                together(nodes, lambda node: round_trips_s(node, 10))  # keeps reports fresh
                yield f"{name}, {size}", median_ms(lambda s=service, r=route: s.http.get(r))


def soak(ticks):
    """Print the services' memory while one UE leaves and another comes in every tick."""
    recording = dataclasses.replace(Recording.make(1, 30, rounds=50), churn=True)
    with Testbed() as testbed:
        (node,) = testbed.tandem_nodes([recording])
        for _ in range(10):
            round_trips_s(node, ticks // 10)
            xapp_mb, rapp_mb = (memory_mb(s, "VmRSS") for s in (testbed.ric, testbed.learner))
            print(f"{node.tick} ticks: xApp {xapp_mb:.1f} MB, rApp {rapp_mb:.1f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("commands", "decisions", "policies", "pages"))
    parser.add_argument("--soak", type=int, metavar="TICKS", help="watch memory instead")
    parser.add_argument("--quick", action="store_true", help="only the smallest inputs")
    options = parser.parse_args()
    if options.soak:
        soak(options.soak)
        return
    with tempfile.TemporaryDirectory() as folder:
        sizes = slice(1 if options.quick else None)
        parts = commands(Path(folder), sizes), decisions(sizes), policies(sizes), pages(sizes)
        rows = (row for part in parts if options.only in (None, part.__name__) for row in part)
        print(markdown_table(("What", "ms"), ((what, f"{ms:,.1f}") for what, ms in rows)))


if __name__ == "__main__":
    main()
