"""Measures the media gateway beside nginx and the origin alone. It needs Linux, nginx and wrk."""

import argparse
import os
import resource
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from rig import media
from rig.testbed import cpu_s, memory_mb
from tandem_ric.lab.output import markdown_table


def in_ms(times_s):
    return " / ".join(f"{1000 * value:.2f}" for value in np.percentile(times_s, (50, 99)))


def latency(testbed, options):
    ports = [server.port for server in testbed.servers.values()]
    for segment in ("small", "player", "large"):
        times_s = media.request_times_s(ports, segment, options.seconds, ue_id=1)
        size = f"{media.SEGMENTS[segment] // 1000:,} kB"
        yield f"One {size} request, median / 99th percentile, ms", *map(in_ms, times_s)


def throughput(testbed, options):
    by_clock, by_cpu = [], []
    for server in testbed.servers.values():
        began_cpu_s = cpu_s(server)
        gbit = media.saturate(server.port, "large", options.seconds) / 1e9
        by_clock.append(f"{gbit / options.seconds:.1f}")
        by_cpu.append(f"{gbit / (cpu_s(server) - began_cpu_s):.1f}")
    yield "Gbit/s by the clock", *by_clock
    yield "Gbit per second of the server's CPU time", *by_cpu


def _under_players(testbed, server, options, pool):
    seconds, began_cpu_s = options.play_seconds, cpu_s(server)
    playing = pool.submit(media.play, server.port, options.players, seconds)
    times_s, rss_mb = [], []
    for _ in range(4):
        time.sleep(seconds / 8)
        times_s += media.request_times_s([server.port], "small", seconds / 8, options.players + 1)[
            0
        ]
        rss_mb.append(f"{memory_mb(server, 'VmRSS'):.1f}")
    num_segments, num_late = playing.result()
    share = (cpu_s(server) - began_cpu_s) / seconds
    late = f"{num_late:,} of {num_segments:,}"
    return late, f"{share:.0%}", in_ms(times_s), ", ".join(rss_mb)


def players(testbed, options):
    with ProcessPoolExecutor(1) as pool:
        pool.submit(media.target, "small").result()  # waits for the process to start
        columns = [_under_players(testbed, s, options, pool) for s in testbed.servers.values()]
    labels = (
        f"{options.players:,} players at 1 Mbit/s: segments late or failed",
        "Share of a core, with the requests below",
        "A 10 kB request among them, median / 99th percentile, ms",
        f"Memory after each {options.play_seconds / 4:g} s, MB",
    )
    yield from zip(labels, *columns, strict=True)
    # The gateway's run was the last.
    views = [view for view in testbed.media.json("/v1/players") if view["ue_id"] <= options.players]
    num_heard = sum(None not in (view["score"], view["max_kbps"]) for view in views)
    yield "Players with a score and a cap at the end", "", "", f"{num_heard:,}"


def stuck(testbed, options):
    rss_mb = []
    for server in testbed.servers.values():
        with media.stuck_clients(server.port, options.players):
            time.sleep(options.seconds)
            rss_mb.append(f"{memory_mb(server, 'VmRSS'):.0f}")
    yield f"Memory with {options.players:,} clients that stop reading 20 MB each, MB", *rss_mb


def main():
    parts = {part.__name__: part for part in (latency, throughput, players, stuck)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seconds", type=int, default=10, help="for each measurement")
    parser.add_argument("--players", type=int, default=1000)
    parser.add_argument("--play-seconds", type=int, default=60, help="for each server's players")
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    options = parser.parse_args()
    if options.quick:
        options.seconds, options.players, options.play_seconds = 1, 20, 5
    if missing := [program for program in ("nginx", "wrk") if not shutil.which(program)]:
        sys.exit(f"error: {' and '.join(missing)} must be on PATH")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    load_before = os.getloadavg()[0]
    with media.MediaTestbed(options.players + 1) as testbed:
        chosen = [parts[options.only]] if options.only else parts.values()
        rows = [row for part in chosen for row in part(testbed, options)]
        print(markdown_table(("", *testbed.servers), rows))
    print(f"Load average: {load_before:.1f} before, {os.getloadavg()[0]:.1f} at the end")


if __name__ == "__main__":
    main()
