"""The loop's speed beside a gRPC floor and a plain xApp. docs/speed.md has the method."""

import argparse
import gc
import json
import multiprocessing
import sys
import time
from collections import defaultdict
from types import SimpleNamespace

import httpx
import numpy as np

from rig.nodes import round_trips_s, ticks_per_s, together
from rig.recordings import Recording
from rig.testbed import Testbed, cpu_s, memory_mb
from support.cells import SteadyCells
from support.policies import path, put, sla_target, tail_sla
from tandem_ric.interfaces.a1.types import SLA_TARGET, TAIL_SLA
from tandem_ric.interfaces.e2.node import E2Node


def percentiles_ms(name, times_s):
    p50, p99 = 1000 * np.percentile(times_s, [50, 99])
    return {f"{name}_p50_ms": p50, f"{name}_p99_ms": p99}


def check_same_decisions(ours, theirs, ticks=10):
    for _ in range(ticks):
        for node in (ours, theirs):
            round_trips_s(node, 1)
        np.testing.assert_array_equal(ours.quotas(), theirs.quotas())


def disturb(url, writes):
    """Write 50 policies a second to the measured cell, and scrape once a second."""
    with httpx.Client(base_url=url, trust_env=False) as http:
        due_s = time.perf_counter()
        while True:
            policy = tail_sla(cells=[1], direction="uplink", minRateKbps=100 + writes.value % 7)
            http.put(path(TAIL_SLA, "busy"), json=policy).raise_for_status()
            writes.value += 1
            if writes.value % 50 == 0:
                http.get("/metrics").raise_for_status()
            due_s += 0.02
            time.sleep(max(due_s - time.perf_counter(), 0))


def latency(seconds, seed):
    """One cell, 300 UEs, 5 slices. The servers take turns, so that drift hits all alike."""
    recording, times_s = Recording.make(1, 300, rounds=100, seed=seed), defaultdict(list)
    with Testbed() as testbed:
        nodes = {"floor": testbed.floor_node(recording)}
        nodes["tandem"], nodes["plain"] = (
            *testbed.tandem_nodes([recording]),
            *testbed.plain_nodes([recording]),
        )
        check_same_decisions(nodes["tandem"], nodes["plain"])
        gc.freeze()
        for node in nodes.values():
            round_trips_s(node, 200, 0.005)
        for period_s, suffix in ((0.01, ""), (0, "_back_to_back")):
            for _ in range(seconds if period_s else seconds // 2):
                for name, node in nodes.items():
                    times_s[name + suffix] += round_trips_s(node, 100, period_s)
                    time.sleep(0.02)

        spawn = multiprocessing.get_context("spawn")
        writes = spawn.Value("i", 0)
        writer = spawn.Process(target=disturb, args=(testbed.ric.url, writes))
        writer.start()
        testbed.callback(writer.kill)
        while writes.value < 10:
            round_trips_s(nodes["tandem"], 10, 0.01)
        before = writes.value
        times_s["tandem_disturbed"] = round_trips_s(nodes["tandem"], 100 * seconds, 0.01)
        results = {"a1_writes_per_s": (writes.value - before) / seconds}
        results["guard_share"] = testbed.ric.json("/v1/nodes/bench/summary")["guard_share"]
    for name, times in times_s.items():
        results |= percentiles_ms(name, times)
    for p in ("p50", "p99"):
        results[f"{p}_over_floor"] = results[f"tandem_{p}_ms"] / results[f"floor_{p}_ms"]
    return results


def throughput(name, recording, num_nodes, seconds):
    """Nodes report back to back, with the rApp learning from them."""
    recordings, cells = [recording.as_node(n) for n in range(num_nodes)], recording.node.shape[1]
    rates = {}
    with Testbed() as testbed:
        sides = {
            "tandem": testbed.tandem_nodes(recordings),
            "plain": testbed.plain_nodes(recordings),
        }
        check_same_decisions(sides["tandem"][0], sides["plain"][0])
        for side, nodes in sides.items():
            ticks_per_s(nodes, 1)
            rates[f"{name}{side}_decisions_per_s"] = cells * ticks_per_s(nodes, seconds)
            time.sleep(1)  # lets the rApp finish
    ours, theirs = rates.values()
    return rates | {f"{name}decisions_over_baseline": ours / theirs}


def real_time(name, recording, num_nodes, seconds):
    """Nodes report every 100 ms, spread over the tick. A control is late after a whole tick."""
    with Testbed() as testbed:
        nodes = testbed.tandem_nodes([recording.as_node(n) for n in range(num_nodes)])
        services = {"xapp": testbed.ric, "rapp": testbed.learner, "redis": testbed.redis}
        before_s = {service: cpu_s(process) for service, process in services.items()}
        times_s = together(
            nodes,
            lambda node: round_trips_s(node, 10 * seconds, 0.1, nodes.index(node) / num_nodes),
        )
        results = {f"{name}late_share": np.mean(np.array(times_s) > 0.1)}
        for service, process in services.items():
            results[f"{name}{service}_cores"] = (cpu_s(process) - before_s[service]) / (seconds + 1)
            results[f"{name}{service}_peak_mb"] = memory_mb(process)
        time.sleep(1)
        learned = testbed.learner.metric("tandem_rapp_rounds_learned_total")
        results[f"{name}rounds_learned_share"] = learned / (num_nodes * seconds)
    return results | percentiles_ms(f"{name}control", times_s)


def replicas(times):
    """Two xApps and two rApps, with a node in real time. Each figure is the worst of `times`."""
    worst = defaultdict(float)

    def run_until(name, is_done):
        """Tick in real time, and note how long it takes."""
        began_s = time.perf_counter()
        while True:
            link.report(cells.step())
            link.wait(0.1)
            if is_done():
                worst[name] = max(worst[name], time.perf_counter() - began_s)
                return

    def serving(services, gauge):
        return max(services, key=lambda service: service.metric(gauge))

    with Testbed() as testbed:
        testbed.ric.kill()
        testbed.learner.kill()
        xapps = [testbed.xapp(), testbed.xapp()]
        rapps = [testbed.rapp(xapp) for xapp in xapps]
        for service in (*xapps, *rapps):
            service.settings["TANDEM_PUBLIC_URL"] = service.url
            service.start().wait()
        cells, signals = SteadyCells(), []
        ran = SimpleNamespace(apply=cells.model.apply, post=signals.append)
        link = testbed.enter_context(E2Node(",".join(x.e2 for x in xapps), cells.node, ran))
        for limit_kbps in range(1000, 1000 + times):
            run_until("start_s", lambda: signals)
            owner = serving(xapps, "tandem_xapp_nodes")
            (other,) = (xapp for xapp in xapps if xapp is not owner)
            put(other, SLA_TARGET, sla_target(maxDlThptPerUe=limit_kbps))
            first_tick = cells.model.tick
            run_until(
                "policy_s",
                lambda k=limit_kbps: round(cells.model.delivery.served_kbit[0, 0] * 10) == k,
            )
            worst["policy_ticks"] = max(worst["policy_ticks"], cells.model.tick - first_tick)

            owner.kill()
            first_tick = cells.model.tick
            run_until(
                "xapp_killed_s", lambda t=first_tick: link.connected and link.controlled_tick >= t
            )
            owner.start()
            signals.clear()
            run_until("start_s", lambda: len(signals) > 2)
            learner = serving(rapps, "tandem_rapp_rounds_learned_total")
            learner.kill()
            link.wait(0.05)
            signals.clear()
            run_until("rapp_killed_s", lambda: signals)
            learner.start()
            run_until("start_s", lambda: len(signals) > 5)
            for service in (owner, learner):
                service.wait()
    return {
        f"replicas_{name}": worst[name]
        for name in ("policy_ticks", "xapp_killed_s", "rapp_killed_s")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one object")
    parser.add_argument("--seconds", type=int, default=20, help="of each measurement")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("latency", "throughput", "real-time", "replicas"))
    options = parser.parse_args()
    seconds, seed = options.seconds, options.seed
    large, single = (Recording.make(cells, 30, rounds=4, seed=seed) for cells in (100, 1))
    parts = (
        ("latency", lambda: latency(seconds, seed)),
        ("throughput", lambda: throughput("", large, 10, seconds // 2)),
        ("throughput", lambda: throughput("single_cell_", single, 10, seconds // 2)),
        ("real-time", lambda: real_time("cells_1000_", large, 10, 2 * seconds)),
        ("real-time", lambda: real_time("single_cell_50_", single, 50, seconds)),
        ("replicas", lambda: replicas(min(seconds // 2, 5))),
    )
    results = {}
    for group, measure in parts:
        if options.only in (None, group):
            for name, value in measure().items():
                results[name] = round(float(value), 4)
                print(f"{name:<44}{value:>12.3f}", file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
