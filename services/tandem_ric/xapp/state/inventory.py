"""The nodes that are connected to any replica, and whether a policy can be enforced on them."""

from collections import defaultdict

from tandem_ric.core.sla.admission import delay_infeasibility, rate_infeasibility
from tandem_ric.core.sla.statements import Scope, Sla
from tandem_ric.core.topology import CellId, NodeInfo
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.xapp.state.policy import Policy
from tandem_ric.xapp.state.status import Coverage, EnforcementStatus, status_for, unsupported


class NodeInventory:
    """Every replica's connected nodes, by id and by cell."""

    def __init__(self) -> None:
        self.nodes: dict[str, NodeInfo] = {}
        self._holders: defaultdict[CellId, set[str]] = defaultdict(set)

    def replace(self, node_id: str, node: NodeInfo | None) -> NodeInfo | None:
        """Add, change or (with None) remove a node. Return what was there."""
        if old := self.nodes.pop(node_id, None):
            for cell in old.cell_index:
                self._holders[cell].discard(node_id)
                if not self._holders[cell]:
                    del self._holders[cell]
        if node:
            self.nodes[node_id] = node
            for cell in node.cell_index:
                self._holders[cell].add(node_id)
        return old

    def taken_cell(self, node: NodeInfo) -> tuple[CellId, str] | None:
        """Return one of the node's cells that another node has, and that node's id."""
        holders = ((c, name) for c in node.cell_index for name in self._holders.get(c, ()))
        return next(((cell, name) for cell, name in holders if name != node.node_id), None)

    def covered_by(self, policy: Policy) -> Coverage:
        if policy.scope:
            return self.within(policy.scope)
        node = policy.pin and self.nodes.get(policy.pin.scope.node_id)
        return [(node, [])] if node else []

    def within(self, scope: Scope) -> Coverage:
        """Return each node that has cells in scope, with their indices."""
        names = {name for cell in scope.cells or () for name in self._holders.get(cell, ())}
        near = [self.nodes[name] for name in names] if scope.cells else self.nodes.values()
        return [(node, cells) for node in near if (cells := scope.cells_of(node))]

    def cells_within(self, scope: Scope) -> set[CellId]:
        return {
            CellId(node.area.plmn, node.rat, node.cell_numbers[index])
            for node, indices in self.within(scope)
            for index in indices
        }

    def why_not_applicable(self, policy: Policy) -> str | None:
        """Say why a policy cannot be applied in all of its scope, whatever the nodes answer."""
        if objection := self.objection(policy):
            return objection.explanation
        faults = ((node.node_id, unsupported(policy, node)) for node, _ in self.covered_by(policy))
        return next((status_for(name, f).explanation for name, f in faults if f), None)

    def objection(self, policy: Policy) -> EnforcementStatus | None:
        """Say why no node is given this policy, if none is."""
        if policy.pin:
            return self.objection_to_signal(policy.pin)
        assert policy.scope, "a policy is about a node or a slice"
        if policy.unsupported:
            objectives = " and ".join(policy.unsupported)
            why = f"Tandem cannot enforce {objectives}, so none of this policy is applied"
            return EnforcementStatus("STATEMENT_NOT_APPLICABLE", why)
        if not (covered := self.within(policy.scope)):
            return EnforcementStatus("SCOPE_NOT_APPLICABLE", self._why_out_of_scope(policy.scope))
        for sla in (statement for statement in policy.statements if isinstance(statement, Sla)):
            if impossible := delay_infeasibility(sla) or rate_infeasibility(sla, covered):
                why = f"{impossible}, so none of this policy is applied"
                return EnforcementStatus("STATEMENT_NOT_APPLICABLE", why)
        return None

    def objection_to_signal(self, signal: ControlSignal) -> EnforcementStatus | None:
        node_id = signal.scope.node_id
        if not (node := self.nodes.get(node_id)):
            return EnforcementStatus("SCOPE_NOT_APPLICABLE", f"node {node_id!r} is not connected")
        if len(signal.levels) not in (1, len(node.cell_numbers)):
            why = f"levels has {len(signal.levels)} pairs for {len(node.cell_numbers)} cells"
            return EnforcementStatus("STATEMENT_NOT_APPLICABLE", why)
        if max(map(max, signal.levels)) >= node.num_levels:
            why = f"levels: this node's go up to {node.num_levels - 1}"
            return EnforcementStatus("STATEMENT_NOT_APPLICABLE", why)
        return None

    def _why_out_of_scope(self, scope: Scope) -> str:
        if not self.nodes:
            return "no E2 node is connected"
        if self.within(Scope(scope.slice_id)):
            return "no connected cell that has this slice is in the policy's scope"
        known = sorted({str(s) for node in self.nodes.values() for s in node.slice_ids})
        return f"no connected node has slice {scope.slice_id}; there are {'; '.join(known[:8])}"
