"""A comparison's folder: one self-contained HTML page, its figures, its data and its settings."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

from tandem_ric.core.capabilities import ControlKind, MeasurementKind
from tandem_ric.lab.compare.figures import Figures
from tandem_ric.lab.compare.findings import (
    NOTHING_TO_CONTROL,
    Findings,
    SlaTerms,
    format_estimate,
    mean_of,
)
from tandem_ric.lab.compare.tables import DIRECTIONS
from tandem_ric.quantities import percent_decimals
from tandem_ric.scenario.assumptions import scaling_in_words
from tandem_ric.scenario.node_profiles import FULL
from tandem_ric.scenario.unsupported import notice

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
{title}
<style>{style}</style>
</head>
<body><main>
{body}
</main></body>
</html>
"""
_MISSED = "✗\N{NO-BREAK SPACE}"


def _text(tag: str, words: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape(words)}</{tag}>"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def cell(words: str) -> str:
        # On a phone, a cell may break before its ± and nowhere else in its number.
        joined = words.replace("± ", "±\N{NO-BREAK SPACE}")
        return _text("td", joined, ' class="missed"' * words.startswith(_MISSED))

    lines = [[_text("th", words) for words in header], *(list(map(cell, row)) for row in rows)]
    body = "\n".join(f"<tr>{''.join(line)}</tr>" for line in lines)
    return f'<div class="scroll"><table>\n{body}\n</table></div>'


def _gallery(figures: Figures) -> str:
    images = (
        f'<img alt="{escape(title)}" '
        f'src="data:image/svg+xml;base64,{b64encode(path.read_bytes()).decode()}">'
        for path, title in figures.take().items()
    )
    return f'<div class="figures">{"".join(images)}</div>'


def _opening(findings: Findings, settings: Mapping[str, Any]) -> Iterator[str]:
    source, scenario, seeds = settings["traces"], settings["scenario"], settings["seeds"]
    traffic = "synthetic traffic" if source == "synthetic" else f"traffic from {source}"
    loads = findings.tables.runs.head(len(seeds)).select("dl_load", "ul_load").mean().row(0)
    node = findings.capabilities
    signals = "signals learned from nothing"
    if ControlKind.SIGNAL not in node.controls:
        signals = "no signal but to video players"
    demand = (
        f"Applications wanted {loads[0]:.0%} of the downlink's PRBs and {loads[1]:.0%} of the "
        "uplink's."
        if MeasurementKind.DEMAND in node.measures
        else "The node reports no demand, so a slice counts as wanting what it was served or had "
        "queued."
    )
    yield _text(
        "p",
        f"Every controller got the same {traffic}: {len(seeds)} seed{'s' * (len(seeds) > 1)} of "
        f"{settings['ticks'] * scenario['tick_ms'] / 1000:g}\N{NO-BREAK SPACE}s, with {signals}. "
        f"{demand} Each ± gives a 95% interval over seeds.",
    )
    if findings.has_nothing_to_control:
        yield _text("p", NOTHING_TO_CONTROL)
    summary = findings.summary()
    yield _table(list(summary), list(zip(*summary.values(), strict=True)))


def _utility(findings: Findings, figures: Figures) -> Iterator[str]:
    yield _text("h2", "Utility")
    if MeasurementKind.SCORES not in findings.capabilities.measures:
        yield _text("p", "These are the emulated UEs' own scores, which the node does not report.")
    if not findings.has_scores:
        yield _text("p", "No UE scored above the lowest mark, as is usual with backlogged slices.")
        return
    yield _text(
        "p",
        "UEs score each round from 1 to 5. Seeds often differ more than controllers do, so judge "
        "by the gain above, which compares controllers seed by seed. An interval that takes in "
        "zero shows no difference.",
    )
    figures.utility()
    figures.learning()
    yield _gallery(figures)


def _slas(findings: Findings, figures: Figures) -> Iterator[str]:
    yield _text("h2", "SLAs")
    for line in map(notice, findings.unsupported):
        yield _text("p", f"{line[0].upper()}{line[1:]}.")
    if not findings.slas:
        none = "no other" if findings.unsupported else "none"
        yield _text("p", f"This scenario has {none}, so there is no attainment or SLA capacity.")
        return
    yield _text(
        "p",
        f"The percentage of windows in which each SLA held in its worst cell; {_MISSED}marks a "
        "mean below the target. A slice is owed its guarantee or its demand, whichever is less.",
    )

    def cell(name: str, sla: SlaTerms) -> str:
        attained = findings.attained(name, sla)
        decimals = percent_decimals(round(attained.mean / 100, 9), sla.target)
        return _MISSED * findings.misses(name, sla) + format_estimate(attained, f".{decimals}f")

    def row(sla: SlaTerms) -> list[str]:
        results = (cell(name, sla) for name in findings.controllers)
        label = f"{sla.slice}, {sla.direction} {sla.bound}"
        return [label, f"{100 * sla.target:g}", *results]

    yield _table(["SLA", "Target", *findings.controllers], list(map(row, findings.slas)))
    figures.attainment()
    if loads := findings.slack(findings.controllers[0]):
        yield _text(
            "p",
            f"SLA capacity is the highest of the loads {', '.join(f'{x:g}' for x in loads)} up to "
            f"which every SLA{' in the table' * bool(findings.unsupported)} is met: the last point "
            "before a line first drops below zero.",
        )
        figures.capacity()
    yield _gallery(figures)


def _measure(
    findings: Findings, figures: Figures, metric: str, cell: Callable[[str, str, str], str]
) -> Iterator[str]:
    """Yield a table of `cell(controller, slice, direction)`, and the metric's distributions."""
    rows = [
        [
            f"{name}, {direction}",
            *(cell(controller, name, direction) for controller in findings.controllers),
        ]
        for direction in DIRECTIONS
        for name in findings.slices
        if findings.of_slice("wanted_kbps", findings.controllers[0], name, direction).sum()
    ]
    yield _table(["Slice", *findings.controllers], rows)
    with_sla = {sla[:3] for sla in findings.slas}
    for direction in DIRECTIONS:
        for index, name in enumerate(findings.slices):
            if direction == "downlink" or (name, direction, metric) in with_sla:
                figures.distribution(index, direction, metric)
    yield _gallery(figures)


def _body(findings: Findings, figures: Figures, settings: Mapping[str, Any]) -> Iterator[str]:
    def rate(*where: str) -> str:
        return format_estimate(mean_of(findings.of_slice("served_kbps", *where) / 1000), ".2f")

    def delay(*where: str) -> str:
        return format_estimate(mean_of(findings.of_slice("delay_ms", *where)), ".1f")

    yield from _opening(findings, settings)
    yield from _utility(findings, figures)
    yield from _slas(findings, figures)
    yield _text("h2", "Throughput")
    yield _text(
        "p",
        "Mean Mbit/s served, summed over cells, then its distribution per cell. A round left of "
        "an SLA's line is a miss only if the slice wanted more than it got.",
    )
    yield from _measure(findings, figures, "throughput", rate)
    yield _text("h2", "Delay")
    yield _text(
        "p", "Mean delay in ms, weighted by data (– if not measured), then its distribution."
    )
    yield from _measure(findings, figures, "delay", delay)
    yield _text("h2", "Traffic")
    yield _text("p", f"To reach the scenario's load: {scaling_in_words(settings)}.")
    yield f"<ul>{''.join(_text('li', sentence) for sentence in settings['assumptions'])}</ul>"
    yield _text("h2", "Repeating this")
    yield _text("pre", settings["command"])
    yield _text(
        "p",
        f"Made with Tandem {settings['version']}. Beside this file are figures/ (PDF and SVG), "
        "data/ (Parquet and CSV) and settings.json.",
    )


def write_report(folder: Path, findings: Findings, settings: Mapping[str, Any]) -> Path:
    """Fill an empty folder, the data first, and return the page's path."""
    (folder / "settings.json").write_text(json.dumps(settings, indent=2) + "\n")
    findings.tables.write(folder / "data")
    title = f"Controllers compared on {settings['scenario']['name']}"
    if settings["node_profile"] != FULL:
        title += f", with node profile {settings['node_profile']}"
    body = [_text("h1", title), *_body(findings, Figures(findings, folder / "figures"), settings)]
    style = (resources.files(__package__) / "report.css").read_text()
    page = _PAGE.format(title=_text("title", title), style=style, body="\n".join(body))
    (path := folder / "report.html").write_text(page, "utf-8", errors="replace")
    return path
