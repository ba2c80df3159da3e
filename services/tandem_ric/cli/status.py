"""The compact live status of `tandem up`: redrawn on a terminal, and a line at a time elsewhere."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from tandem_ric.cli.results import format_number, results_table
from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.client import ServiceClient

# Chosen: once per default round on a terminal, and less often in a log, to keep it short.
_REDRAW_PERIOD_S, _LINE_PERIOD_S = 1.0, 5.0
_NO_REPORTS = "waiting for reports from the gNB"


def _gains(cell: Mapping[str, Any]) -> list[Text]:
    """Show the measured gain in score, or each level's estimate with the chosen level marked."""
    if cell["trials"]:
        gain, found = cell["gain"] or cell["node_gain"], "not yet known"
        if gain:
            found = "{mean:+.3f} (90% interval {low:+.3f} to {high:+.3f})".format_map(gain)
        where = "all cells" if gain and not cell["gain"] else f"cell {cell['cell']}"
        return [Text(f"{where}: gain in score over no signal: {found}")]
    lines = []
    beliefs = cell["beliefs"] or {}
    for (direction, belief), chosen in zip(beliefs.items(), cell["levels"], strict=False):
        line = Text(f"  {direction:<9}", "dim")
        for level, gain in enumerate(belief["mean"][:8]):  # about a terminal's width
            style = "not dim bold reverse" if level == chosen else "not dim"
            line.append(f" {level}: {format_number(gain, '+.2f')} ", style)
        lines.append(line)
    title = f"cell {cell['cell']}: gain by signal level, after {cell['rounds']} rounds of learning"
    return [Text(title), *lines] if lines else []


class LiveStatus:
    """Shows the node's results so far: a table on a terminal, and a line at a time elsewhere."""

    def __init__(
        self, console: Console, clients: Mapping[str, ServiceClient], node_id: str
    ) -> None:
        self._console, self._node = console, f"/v1/nodes/{node_id}"
        self._rapp, self._xapp = clients["rapp"], clients["xapp"]
        self._live = Live(
            console=console, transient=True, auto_refresh=False, redirect_stderr=sys.stderr.isatty()
        )
        self._period_s = _REDRAW_PERIOD_S if console.is_terminal else _LINE_PERIOD_S
        self._due_s = time.monotonic() + self._period_s
        self._first_cell: int | None = None

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def refresh(self) -> None:
        if time.monotonic() < self._due_s:
            return
        self._due_s = time.monotonic() + self._period_s
        with suppress(InputError):  # the node is between connections
            table, line = self._poll()
            if self._console.is_terminal:
                self._live.update(Group("", table), refresh=True)
            else:
                self._console.print(line, markup=False, soft_wrap=True)

    def _poll(self) -> tuple[RenderableType, str]:
        summary = self._xapp.call("GET", f"{self._node}/summary")
        if self._first_cell is None:
            self._first_cell = self._xapp.call("GET", self._node)["cells"][0]
        cell = self._rapp.call("GET", f"{self._node}/cells/{self._first_cell}")
        caps = f" and caps at intensity {cell['trials']['intensity']:g}" if cell["trials"] else ""
        line = (
            f"round {summary['rounds']}: mean score {format_number(summary['mean_utility'], '.3f')}"
            f", signal {cell['levels']}{caps}, {cell['rounds']} rounds learned"
        )
        return Group(results_table(summary), *_gains(cell)), line


class GnbStatus(LiveStatus):
    """Shows a real gNB's rates in the last round, or that it is not reporting."""

    def _poll(self) -> tuple[RenderableType, str]:
        status, report = self._xapp.send("GET", self._node)
        if status != HTTPStatus.OK or report["round"] is None:
            return Text(_NO_REPORTS), _NO_REPORTS
        by_cell = report["measurements"]["DRB.UEThpDl"]["values"]
        rates = (
            f"{format_number(None if None in kbps else sum(kbps) / 1000, '.1f')} in {entry['name']}"
            for entry, *kbps in zip(report["slices"], *by_cell, strict=True)
        )
        line = f"round {report['round']}: downlink Mbit/s {', '.join(rates)}"
        summary = self._xapp.call("GET", f"{self._node}/summary")
        return Group(Text(line), "", "Since it connected:", results_table(summary)), line
