"""Prometheus metrics on the xApp's state. They are read at scrape time, so none outlives a cell."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from prometheus_client import Counter, Gauge

from tandem_ric.core.arrays import Floats
from tandem_ric.core.sla.fulfilment import Fulfilment
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.topology import Direction, NodeInfo
from tandem_ric.interfaces.http.exposition import Family, label_sets
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.session import Session
from tandem_ric.xapp.storage.replication import Replication

NOTIFICATIONS = Counter("tandem_xapp_notifications", "A1 status notifications.", ["result"])
NODES = Gauge("tandem_xapp_nodes", "E2 nodes connected to this replica.")
CELLS = Gauge("tandem_xapp_cells", "Cells served by this replica.")
POLICIES = Gauge("tandem_xapp_policies", "Stored A1 policies.")
UNREADABLE = Gauge(
    "tandem_xapp_unreadable_policies", "Stored policies that are damaged or too new."
)
MODEL = Gauge("tandem_xapp_model_version", "The slice model that is serving; 0 is the shipped one.")
UNRECORDED = Gauge("tandem_xapp_unrecorded_ticks", "Ticks that --record could not write.")


def watch(ric: Ric, replication: Replication) -> None:
    NODES.set_function(lambda: len(ric.sessions))
    CELLS.set_function(lambda: sum(s.node.shape[1] for s in ric.sessions.values()))
    POLICIES.set_function(lambda: len(ric.index.policies))
    UNREADABLE.set_function(lambda: len(replication.policies.unreadable))
    MODEL.set_function(lambda: replication.models.version)


class _Labels:
    """Label sets for each shape of a node's arrays."""

    def __init__(self, node: NodeInfo) -> None:
        here, cells = [node.node_id], node.cell_numbers
        ways, metrics = ([item.name.lower() for item in enum] for enum in (Direction, Metric))
        slices = node.slice_names
        self.by_rank = {
            0: label_sets(node=here),
            1: label_sets(node=here, cell=cells),
            2: label_sets(node=here, direction=ways, cell=cells),
            3: label_sets(node=here, direction=ways, cell=cells, slice=slices),
            4: label_sets(node=here, metric=metrics, direction=ways, cell=cells, slice=slices),
        }


_LABELS: WeakKeyDictionary[NodeInfo, _Labels] = WeakKeyDictionary()


def _of_slas(session: Session, values: Floats) -> Floats:
    return np.where(session.controller.objectives.has_sla, values, np.nan)


def _threshold(session: Session, metric: Metric) -> Floats:
    thresholds: Floats = _of_slas(session, session.controller.objectives.threshold)[metric]
    return thresholds


def _violated(session: Session) -> Floats:
    controller = session.controller
    states = controller.attainment.record.fulfilment(controller.objectives.probability)
    return np.where(states == Fulfilment.UNKNOWN, np.nan, states == Fulfilment.VIOLATED)


def _of_report(session: Session, field: str) -> NDArray[Any]:
    values: NDArray[Any] = getattr(session.controller.kpis.report, field).T
    return values


# A kbit is 125 bytes: Prometheus names use base units.
_FAMILIES: dict[Family, Callable[[Session], NDArray[Any]]] = {
    Family("tandem_node_signal_stale", "1 if the node has no pinned or unexpired signal."): (
        lambda s: np.array(float(s.signals.expired and not s.signals.is_pinned))
    ),
    Family("tandem_cell_score", "The mean of UEs' scores for the last round."): (
        lambda s: _of_report(s, "score")
    ),
    Family("tandem_cell_load_ratio", "PRBs wanted before the signal, over capacity."): (
        lambda s: _of_report(s, "load")
    ),
    Family("tandem_cell_signal_level", "The level in force in the last round."): (
        lambda s: _of_report(s, "levels")
    ),
    Family("tandem_cell_guard", "0 while the slicer decides, else why a built-in rule does."): (
        lambda s: s.controller.kpis.guard
    ),
    Family("tandem_slice_served_bytes_per_second", "Throughput in the last round."): (
        lambda s: 125 * s.controller.kpis.recent.served_kbps
    ),
    Family("tandem_slice_wanted_bytes_per_second", "Demand before the signal."): (
        lambda s: 125 * s.controller.kpis.recent.wanted_kbps
    ),
    Family("tandem_slice_delay_seconds", "Mean delay in the last round; absent if idle."): (
        lambda s: s.controller.kpis.recent.delay_ms / 1000
    ),
    Family("tandem_slice_quota_prbs", "PRBs allotted, as a mean over the last round."): (
        lambda s: s.controller.kpis.recent.quota_prbs
    ),
    Family("tandem_slice_used_prbs", "PRBs used, as a mean over the last round."): (
        lambda s: s.controller.kpis.recent.used_prbs
    ),
    Family("tandem_sla_min_bytes_per_second", "The slice's guarantee in this cell."): (
        lambda s: 125 * _threshold(s, Metric.THROUGHPUT)
    ),
    Family("tandem_sla_max_delay_seconds", "The slice's delay bound."): (
        lambda s: _threshold(s, Metric.DELAY) / 1000
    ),
    Family("tandem_sla_target_ratio", "The share of windows in which the SLA should hold."): (
        lambda s: _of_slas(s, s.controller.objectives.probability)
    ),
    Family("tandem_sla_windows_total", "Windows judged since the SLA was set."): (
        lambda s: _of_slas(s, s.controller.attainment.windows)
    ),
    Family("tandem_sla_windows_met_total", "Windows in which the SLA held."): (
        lambda s: _of_slas(s, s.controller.attainment.met)
    ),
    Family("tandem_sla_windows_unknown_total", "Windows that lacked the measurements to judge."): (
        lambda s: _of_slas(s, s.controller.attainment.record.unknown)
    ),
    Family("tandem_sla_violated", "1 if chance cannot explain its misses; absent if unknown."): (
        lambda s: _of_slas(s, _violated(s))
    ),
}


def _series(node: NodeInfo, values: NDArray[Any]) -> tuple[list[str], NDArray[Any]]:
    if node not in _LABELS:
        _LABELS[node] = _Labels(node)
    return _LABELS[node].by_rank[values.ndim], values


def expose_cells(sessions: Iterable[Session]) -> Iterator[str]:
    live = [s for s in sessions if s.is_fresh and s.controller.kpis.report]
    for family, read in _FAMILIES.items():
        yield from family.expose(_series(session.node, read(session)) for session in live)
