"""Prometheus metrics and log lines on the traffic with nodes, which all drivers share."""

import logging
from functools import cache

from prometheus_client import Counter, Histogram

from tandem_ric.core.messages import Control, ControlOutcome, RefusalError, Signal
from tandem_ric.interfaces.http.exposition import LATENCY_BUCKETS_S

log = logging.getLogger(__name__)

INDICATIONS = Counter("tandem_xapp_indications", "Indications that were answered.")
SHED = Counter("tandem_xapp_indications_shed", "Indications that gave way to a newer one.")
LATE = Counter("tandem_xapp_controls_late", "Controls that the node's next tick did not wait for.")
OUTCOMES = Counter(
    "tandem_xapp_outcomes", "Nodes' answers to controls and signals.", ["procedure", "result"]
)
REFUSALS = Counter("tandem_xapp_refusals", "Faults found in nodes' messages.", ["cause"])
DECISION = Histogram(
    "tandem_xapp_decision_seconds",
    "From an indication read to its control encoded.",
    buckets=LATENCY_BUCKETS_S,
)
_outcomes = cache(OUTCOMES.labels)  # a look-up takes a lock, in every tick


def _procedure(request: Control | Signal) -> str:
    return "signal" if isinstance(request, Signal) else "control"


def note_outcome(node_id: str, outcome: ControlOutcome) -> None:
    procedure = _procedure(outcome.request)
    _outcomes(procedure, outcome.cause or "applied").inc()
    if outcome.cause:
        log.warning("node %s refused a %s: %s: %s", node_id, procedure, *outcome[2:])


def note_unanswered(request: Control | Signal) -> None:
    _outcomes(_procedure(request), "none").inc()


def note_fault(sender: str, fault: RefusalError) -> None:
    REFUSALS.labels(fault.cause).inc()
    log.warning("%s: %s", sender, fault)
