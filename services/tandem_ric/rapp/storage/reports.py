"""The nodes' reports that the xApp leaves in the SDL, cut down to what one screen shows."""

import asyncio
import math
from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json

from tandem_ric.interfaces.sdl import Namespace, Sdl

Report = dict[str, Any]

_BY_CELL = ("prbs", "ues", "load", "levels", "score", "guard", "schedulers")
_BELOW_TARGET = ("AT_RISK", "VIOLATED")


class ReportReader:
    """Parses each report once, however many people are watching."""

    def __init__(self, sdl: Sdl) -> None:
        self._sdl = sdl
        self._parsed: dict[bytes, Report] = {}

    async def read(self) -> dict[str, Report]:
        """Return the report of each node that has finished a round, in order of node id."""
        stored = await asyncio.to_thread(self._sdl.get_all, Namespace.KPIS)
        self._parsed = {data: self._parsed.get(data) or from_json(data) for data in stored.values()}
        reports = ((node_id, self._parsed[stored[node_id]]) for node_id in sorted(stored))
        return {node_id: report for node_id, report in reports if report["round"] is not None}


def _at(values: list[Any] | None, index: int) -> Any:
    return None if values is None else values[index]


def cell_view(report: Report, cell: int) -> Report:
    """Return a node's report with the cell axis taken out of everything that has one."""
    index = report["cells"].index(cell)
    view = {key: _at(value, index) if key in _BY_CELL else value for key, value in report.items()}
    del view["cells"]
    return view | {
        "cell": cell,
        "players": {name: values[index] for name, values in report.get("players", {}).items()},
        "measurements": {
            name: measure | {"values": _at(measure["values"], index)}
            for name, measure in report["measurements"].items()
        },
        "slas": [sla for sla in report["slas"] if sla["cell"] == cell],
    }


def overview(report: Report) -> dict[str, list[Any]]:
    """Return a few columns over all of a node's cells."""
    behind = {sla["cell"] for sla in report["slas"] if sla["fulfilment"] in _BELOW_TARGET}
    unknown = {sla["cell"] for sla in report["slas"] if sla["fulfilment"] == "UNKNOWN"}
    loads = report["load"] or [None] * len(report["cells"])
    return {
        "cells": report["cells"],
        "load": [[_rounded_up(way) for way in both or (None, None)] for both in loads],
        "behind": [cell in behind for cell in report["cells"]],
        "unknown": [cell in unknown for cell in report["cells"]],
        "guarded": [any(both) for both in report["guard"]],
    }


def _rounded_up(load: float | None) -> float | None:
    """Shorten a load, such that one above 0 or above 1 stays so."""
    return None if load is None else math.ceil(100 * load) / 100


def policies_of(slas: Iterable[Report]) -> set[tuple[str, str]]:
    """Return the type and id of each policy that states one of these SLAs."""
    return {(sla["policy"][0], sla["policy"][1]) for sla in slas if sla["policy"]}
