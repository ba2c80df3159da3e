"""What every report says of a run's traces: how they were scaled, and what was assumed."""

from collections.abc import Mapping
from typing import Any

from tandem_ric.core.radio.traffic.sessions import Source
from tandem_ric.scenario.assignment import POISSON_PACKETS_PER_S, own_traces
from tandem_ric.scenario.load import Scales
from tandem_ric.scenario.sessions import RULES
from tandem_ric.scenario.spec import Scenario, SliceSpec
from tandem_ric.traces import TraceSet

_SESSIONS = {
    Source.PLAYER: "traces give only the times of sessions",
    Source.CALL: "traces give only the times of calls",
    Source.DOWNLOAD: "logged bytes are cut into downloads",
}


def scaling(scenario: Scenario, scales: Scales, cells: slice = slice(None)) -> dict[str, Any]:
    """Return the factors on logged rates and on the number of sessions, as means over `cells`."""
    downlink, uplink = scales.traffic[:, cells].mean(axis=1).tolist()
    has_sessions = any(spec.has_sessions and not spec.backlogged for spec in scenario.slices)
    return {
        "traffic_scale": {"downlink": downlink, "uplink": uplink},
        "session_scale": float(scales.sessions[cells].mean()) if has_sessions else None,
    }


def _factor(value: float) -> str:
    return f"×{value:,.0f}" if value >= 100 else f"×{value:.3g}"


def scaling_in_words(run: Mapping[str, Any]) -> str:
    """Say what the keys of `scaling` in `run` say."""
    down, up = run["traffic_scale"].values()
    parts = [] if down == up == 1 else [f"scaled {_factor(down)} down and {_factor(up)} up"]
    if run["session_scale"] is not None:
        parts.insert(0, f"sessions {_factor(run['session_scale'])}")
    return ", ".join(parts) or "rates not scaled"


def _assumed_of(spec: SliceSpec, source: Source, logs: TraceSet) -> str | None:
    if spec.backlogged:
        return "UEs always have downlink data, and take only their CQI from traces"
    has_own = bool(own_traces(spec, logs.traces))
    if not has_own and (packets_per_s := POISSON_PACKETS_PER_S.get(spec.application)):
        return f"with no traces of their own, UEs send {packets_per_s} packets a second"
    facts = [] if has_own else ["other traces stand in"]
    if source:
        played = f", at an activity of {spec.activity:g}" * (spec.activity < 1)
        facts.append(f"{_SESSIONS[source]} of up to {RULES[source].longest_s:g} s{played}")
    elif spec.application in ("video", "call"):
        facts.append("a replayed rate is scored as the full bit rate, however low it is")
    return "; ".join(facts) or None


def assumptions(scenario: Scenario, logs: TraceSet) -> list[str]:
    """Return a sentence for each thing that was assumed to read `logs` and to make traffic."""
    slices = zip(scenario.slices, scenario.applications(), strict=True)
    names: dict[str, list[str]] = {}
    for spec, application in slices:
        if assumed := _assumed_of(spec, application.source, logs):
            names.setdefault(assumed, []).append(spec.name)
    return [*logs.assumptions, *(f"In {', '.join(n)}: {assumed}." for assumed, n in names.items())]
