"""Stalls and scores of real players, with signals and with no RIC: `tandem demo`, headless.

    python benchmarks/players.py --traces raca-5g.zip

It runs in real time, one seed after another, and needs Chromium, ffmpeg, npm and the `lab` extra.
A run in which the machine did not keep real time, or a player failed, is named and left out.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from tandem_ric.cli.demo_run import play
from tandem_ric.cli.options import read_traces
from tandem_ric.demo.comparison import Results
from tandem_ric.demo.side import SideResults
from tandem_ric.errors import InputError
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.statistics import estimate, estimate_ratio
from tandem_ric.scenario.spec import Scenario, load_scenario
from tandem_ric.traces import Trace

# Chosen: time for the first players to start, one a second, and to fill their buffers.
WARM_UP_S = 30.0
_CHROMIUM_FLAGS = (
    "--headless --disable-gpu --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --mute-audio --window-size=800,300"
)


def _percent(side: SideResults, seconds: float) -> float:
    return 100 * seconds / (side.played_s + side.startup_s + side.stalled_s)


# By label: how a figure is read from a side's results, and its format.
FIGURES: dict[str, tuple[Callable[[SideResults], float | None], str]] = {
    "Stalled, % of the time watched": (lambda s: _percent(s, s.stalled_s), ".2f"),
    "Waiting to start, %": (lambda s: _percent(s, s.startup_s), ".2f"),
    "Both, %": (lambda s: _percent(s, s.stalled_s + s.startup_s), ".2f"),
    "Mean bit rate, kbit/s": (lambda s: s.mean_kbps, ",.0f"),
    "Players' P.1203 score": (lambda s: s.player_score, ".3f"),
    "All UEs' score": (lambda s: s.score, ".3f"),
}


@contextmanager
def chromium(url: str) -> Iterator[None]:
    """Keep `url` open. A driver would have the browser keep a copy of every segment for it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        sandbox = ["--no-sandbox"] * (os.geteuid() == 0)  # without which root cannot start it
        command = ["chromium", *_CHROMIUM_FLAGS.split(), *sandbox, f"--user-data-dir={profile}"]
        with subprocess.Popen(
            [*command, url], stderr=subprocess.DEVNULL, start_new_session=True
        ) as browser:
            try:
                yield
            finally:
                os.killpg(browser.pid, signal.SIGKILL)


def run(
    scenario: Scenario, traces: Sequence[Trace], seed: int, options: argparse.Namespace
) -> Results:
    with ExitStack() as stack:

        def open_page(url: str) -> None:
            stack.enter_context(chromium(url))

        duration_s = options.warm_up + options.seconds
        return play(scenario, traces, seed, options.port, open_page, duration_s, options.warm_up)


def table(runs: Sequence[Results]) -> str:
    """Return the means over `runs` with their 95% intervals, as Markdown."""
    rows = []
    for label, (read, style) in FIGURES.items():
        pairs = [(read(results.signals), read(results.no_ric)) for results in runs]
        known = [(ours, theirs) for ours, theirs in pairs if None not in (ours, theirs)]
        if not known:
            rows.append((label, *["unknown"] * 4))
            continue
        ours, theirs = np.array(known, dtype=float).T
        ratio = f"{estimate_ratio(ours, theirs):.2f}" if theirs.any() else "unknown"
        means = format(estimate(ours), style), format(estimate(theirs), style)
        rows.append((label, *means, f"{estimate(ours - theirs):+{style}}", ratio))
    return markdown_table(("", "With signals", "No RIC", "Difference", "Ratio"), rows)


def why_left_out(results: Results) -> str | None:
    if results.too_busy:
        return f"the machine was too busy: {results.too_busy}"
    if failures := results.signals.failures + results.no_ric.failures:
        return f"{failures} of its players had an error, which would count as a stall"
    return None if results.signals.played_s and results.no_ric.played_s else "nothing was played"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenario", nargs="?", default="default")
    parser.add_argument("--traces", type=Path, help="Only their test half is used.")
    parser.add_argument("--load", type=float, default=1.0)
    parser.add_argument("--node-profile", default="ocudu")
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102, 103, 104])
    parser.add_argument("--seconds", type=float, default=240, help="Measured for each seed.")
    parser.add_argument("--warm-up", type=float, default=WARM_UP_S, help="Seconds before those.")
    parser.add_argument("--port", type=int, default=18090, help="The first of six.")
    options = parser.parse_args()
    if not (options.seconds > 0 and options.warm_up >= 0):
        parser.error("--seconds must be above 0, and --warm-up at least 0")
    if not shutil.which("chromium"):
        parser.error("chromium is not on PATH")
    scenario = load_scenario(options.scenario).at_load(options.load)
    scenario, runs = scenario.with_profile(options.node_profile), []
    for seed in options.seeds:
        traces = read_traces(options.traces, seed).traces
        results = run(scenario, traces[1::2] or traces, seed, options)
        print(f"seed {seed}: {results.model_dump_json()}", file=sys.stderr)
        if results.seconds < options.seconds - 1:
            sys.exit(f"seed {seed} was cut short")
        if why := why_left_out(results):
            print(f"Seed {seed} is left out, since {why}.", flush=True)
        else:
            runs.append(results)
    print(
        f"{len(runs)} of {len(options.seeds)} runs, with {sum(r.sessions for r in runs)} sessions"
    )
    if runs:
        print(table(runs))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
