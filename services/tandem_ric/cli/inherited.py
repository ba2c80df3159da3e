"""The stored state that a run of `tandem up` inherits from earlier runs.

That is learner state, operators' overrides, policies and the active model.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from tandem_ric.errors import InputError, UnreachableError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, TAIL_SLA, is_scenario_sla_id

Json = dict[str, Any]
PolicyIds = list[tuple[str, str]]  # of the type, and of the policy

# What the emulator's `/v1/run` says of the SLAs that it could not set, and those that it removed.
SLA_CHANGES = ("displaced_slas", "removed_slas")
_NOT_APPLICABLE = ("SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE")
# Chosen to keep each entry to about a line.
_MAX_NAMES_SHOWN = 5


def stored_policies(xapp: A1Client, node_id: str) -> PolicyIds:
    """List all but the scenario's own SLAs, which the emulator posts or removes.

    Call it before the node connects: from then on the rApp's short-lived signal is listed too.
    """
    return [
        (type_id, policy_id)
        for type_id in xapp.type_ids()
        for policy_id in xapp.policy_ids(type_id)
        if not (type_id == TAIL_SLA and is_scenario_sla_id(policy_id, node_id))
    ]


def find_inherited(
    xapp: A1Client,
    policy_ids: PolicyIds,
    run: Json,
    cells: Sequence[Json],
    is_first_use: bool,
    no_ric: bool,
) -> Json:
    """Return `--json`'s `inherited`, with a key for each kind of state that there is.

    Args:
        policy_ids: From `stored_policies`.
        run: The emulator's `/v1/run`, once it has posted the scenario's SLAs.
        cells: The rApp's views of the node's cells, once it is connected and before it reports.
        is_first_use: No scenario was on record for the node's id.
        no_ric: The node is sent no controls.
    """
    learned = [cell["rounds"] for cell in cells if cell["rounds"]]
    learner = {"cells": len(learned), "rounds": max(learned, default=0)}
    kinds = {
        "learner": learned and learner | {"same_scenario": None if is_first_use else True},
        "overrides": [override for cell in cells if (override := _override(cell))],
        "policies": list(_policies(xapp, policy_ids, no_ric)),
        **{kind: run[kind] for kind in SLA_CHANGES},
        "model": _model(xapp),
    }
    return {kind: found for kind, found in kinds.items() if found}


def _override(cell: Json) -> Json | None:
    """Return an operator's pause, pin or level range for a cell, or None if it has none."""
    override = {"cell": cell["cell"], "mode": cell["mode"]}
    if cell["mode"] != "learning":
        return override | {"levels": cell["levels"]}
    if cell["lowest"] != [0, 0] or cell["highest"] != [cell["num_levels"] - 1] * 2:
        return override | {"lowest": cell["lowest"], "highest": cell["highest"]}
    return None


def _policies(xapp: A1Client, policy_ids: PolicyIds, no_ric: bool) -> Iterator[Json]:
    listed = {type_id: set(xapp.policy_ids(type_id)) for type_id in dict(policy_ids)}
    for type_id, policy_id in policy_ids:
        if policy_id not in listed[type_id]:
            continue  # another scenario's SLA, which the emulator has removed and names
        try:
            status = xapp.explain(type_id, policy_id)
            if status.get("enforceReason") in _NOT_APPLICABLE:
                applied, why = False, status["explanation"]
            elif no_ric and type_id != CONTROL_SIGNAL:
                applied, why = False, "with no RIC, the node is sent no controls"
            else:
                applied, why = True, "it applies from the first control"
        except UnreachableError:
            raise
        except InputError as unreadable:
            applied, why = False, str(unreadable)
        yield {"type": type_id, "id": policy_id, "applied": applied, "explanation": why}


def _model(xapp: A1Client) -> Json | None:
    try:
        found = xapp.call("GET", "/v1/models")
    except UnreachableError:
        raise
    except InputError:  # the index is unreadable, so the shipped model serves, as the xApp logs
        return None
    if not (version := found["serving"]):
        return None
    release = next(model for model in found["models"] if model["version"] == version)
    return {key: release[key] for key in ("version", "sha256", "published_at")}


def abbreviated(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
    return ", ".join(map(str, names[:_MAX_NAMES_SHOWN])) + more


def _describe_override(override: Json) -> str:
    if override["mode"] == "learning":
        return f"kept to levels {override['lowest']} to {override['highest']}"
    return f"pinned to levels {override['levels']}" if override["mode"] == "pinned" else "paused"


def heading_lines(inherited: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield a label and a sentence for each thing that `find_inherited` found."""
    if learner := inherited.get("learner"):
        origin = "this scenario" if learner["same_scenario"] else "a run that recorded no scenario"
        yield "learner", f"resumes after {learner['rounds']} rounds of {origin}"
    overrides = sorted(inherited.get("overrides", ()), key=_describe_override)
    for text, group in groupby(overrides, _describe_override):
        cells = [override["cell"] for override in group]
        yield "overrides", f"inherited: cell{'s' * (len(cells) > 1)} {abbreviated(cells)} {text}"
    for applied, text in ((True, "applied"), (False, "not applicable")):
        if ids := [p["id"] for p in inherited.get("policies", ()) if p["applied"] == applied]:
            names = abbreviated(ids)
            yield "policies", f"inherited and {text}: {names} (see `tandem policy list`)"
    for sla in inherited.get("displaced_slas", ()):
        yield "SLAs", f"the scenario's {sla['id']} is not set: {sla['explanation']}"
    if ids := [sla["id"] for sla in inherited.get("removed_slas", ())]:
        yield "SLAs", f"removed, to make way for this scenario's: {abbreviated(ids)}"
    if model := inherited.get("model"):
        yield "model", f"inherited: model {model['version']} is active (see `tandem model list`)"
