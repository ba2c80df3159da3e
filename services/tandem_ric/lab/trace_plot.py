"""A first look at a set of traces."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from tandem_ric.errors import InputError
from tandem_ric.folders import make_folder
from tandem_ric.lab.output import figure
from tandem_ric.traces import Trace, TraceSet
from tandem_ric.traces.model import MAX_CQI

_SUFFIXES = (".png", ".svg", ".pdf")
_SHOWN_S = 600  # chosen: single bursts can still be told apart
_SHARES = np.linspace(0, 1, 501)


def plot_traces(trace_set: TraceSet, path: Path) -> None:
    """Draw, for each application, its longest trace and the distributions over all its traces."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--plot {path}: the name must end in one of {', '.join(_SUFFIXES)}")
    make_folder(path.parent)
    groups: defaultdict[str, list[Trace]] = defaultdict(list)
    for trace in trace_set.traces:
        groups[trace.application or "unlabelled"].append(trace)
    with figure(path, Path(trace_set.source).name, 2, 2) as (series, channel, *cdfs):
        for application, traces in sorted(groups.items()):
            longest = max(traces, key=lambda trace: trace.duration_s)
            mbps = longest.kbps[0, : max(1, 1000 * _SHOWN_S // longest.step_ms)] / 1000
            time_s = np.arange(len(mbps)) * longest.step_ms / 1000
            series.plot(time_s, mbps, linewidth=0.8, label=f"{application} ({len(traces)})")
            counts = np.bincount(np.concatenate([t.cqi for t in traces]), minlength=MAX_CQI + 1)
            channel.plot(range(1, MAX_CQI + 1), 100 * counts[1:] / counts.sum(), marker=".")
            for axes, kbps in zip(cdfs, np.hstack([t.kbps for t in traces]), strict=True):
                axes.plot(np.quantile(kbps, _SHARES), 100 * _SHARES)
        series.set(title="Start of the longest trace", xlabel="time (s)", ylabel="DL (Mbit/s)")
        series.figure.legend(loc="outside lower center", ncols=len(groups))
        channel.set(title="Channel", xlabel="CQI", ylabel="steps (%)", xticks=range(1, 16, 2))
        for axes, title in zip(cdfs, ("Downlink", "Uplink"), strict=True):
            axes.set(title=title, xlabel="rate (kbit/s)", ylabel="steps at or below (%)")
            axes.set_xscale("symlog", linthresh=1, linscale=0.5)
            axes.set_xlim(left=0)
            axes.xaxis.set_major_formatter("{x:,.0f}")
