"""Checks of the cell model. docs/cell-model.md and docs/speed.md have the figures.

python benchmarks/cell_model.py tcp|scaling|soak... [--quick]
"""

import argparse
import math
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_limits

from cell_checks import cost
from cell_checks.cubic import RTT_MS, emulated
from cell_checks.kernel_tcp import Bottleneck, download
from tandem_ric.lab.output import markdown_table

# Mbit/s and kB, and the size in kB of a transfer that ends. The model was fitted on others.
DOWNLOADS = (
    *((mbps, kbytes, math.inf) for mbps in (2, 8, 25, 50) for kbytes in (60, 185, 1000)),
    *((5, 3000, 1100), (15, 3000, 2250), (40, 3000, 20_000)),
)


def tcp(quick: bool) -> str:
    """Compare the emulator's CUBIC with the kernel's."""
    seconds = 2 if quick else 60
    cases = [(Bottleneck(m, kb, RTT_MS), seconds, size) for m, kb, size in DOWNLOADS]
    cases = cases[:1] if quick else cases
    with ThreadPoolExecutor(3) as pool:
        kernels = list(pool.map(lambda case: download(*case), cases))
    rows = []
    for (link, _, size), kernel in zip(cases, kernels, strict=True):
        pairs = zip(kernel, emulated(link, seconds, size), strict=True)
        figures = (f"{theirs:.1f}, {ours:.1f} ({ours / theirs - 1:+.0%})" for theirs, ours in pairs)
        transfer = f"{size / 1000:g} MB" if size < math.inf else f"{seconds} s"
        rows.append((link.mbps, link.buffer_kbytes, transfer, *figures))
    header = "Mbit/s", "Queue, kB", "Transfer", "Goodput: Linux, ours", "Queueing, ms: Linux, ours"
    return markdown_table(header, rows)


def scaling(quick: bool) -> str:
    header = "Scenario", "Times real time", "Time over a tenth's", "MB", "MB over a tenth's"
    return markdown_table(header, cost.scaling(*((100, (10,)) if quick else (5000, (10, 100)))))


def soak(quick: bool) -> str:
    events = "Arrivals", "Departures", "Handovers"
    header = "Ticks", *events, "GB offered", "Bytes unaccounted for", "Resident MB"
    return markdown_table(header, cost.soak(200 if quick else 1_000_000))


def main() -> None:
    checks = {check.__name__: check for check in (tcp, scaling, soak)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", choices=checks, nargs="+")
    parser.add_argument("--quick", action="store_true", help="check that it runs; not a result")
    args = parser.parse_args()
    threadpool_limits(1)  # idle BLAS threads spin, and would count as processor time
    for name in args.check:
        print(checks[name](args.quick), flush=True)


if __name__ == "__main__":
    main()
