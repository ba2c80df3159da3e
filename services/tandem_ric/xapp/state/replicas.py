"""This replica's view of the other xApp replicas, from their entries in the roster."""

from tandem_ric.core.sla.pooling import Part
from tandem_ric.core.sla.statements import Statement
from tandem_ric.interfaces.sdl.roster import AppliedPolicies, Replica, owners
from tandem_ric.xapp.state.ric import Ric


class ReplicaView:
    """Makes this replica's roster entry, and brings a `Ric` up to date with the others'.

    Attributes:
        others: Their entries, by name, as they were last read.
        for_gnb: Whether these are the replicas for real gNBs.
    """

    def __init__(self, ric: Ric, name: str, a1_url: str | None, for_gnb: bool = False) -> None:
        self.for_gnb = for_gnb
        self._ric, self.name, self._a1_url = ric, name, a1_url
        self.others: dict[str, Replica] = {}
        self._remote_sessions: dict[str, str] = {}
        self._owners: dict[str, Replica] = {}  # of the nodes that other replicas serve

    def url_serving(self, node_id: str) -> str | None:
        """Return the A1 URL of the other replica that serves a node, if one does."""
        owner = self._owners.get(node_id)
        return owner.a1_url if owner and node_id not in self._ric.sessions else None

    def url_holding(self, key: str) -> str | None:
        """Return the A1 URL of the other replica that holds a short-lived policy, if one does."""
        return next((r.a1_url for r in self.others.values() if key in r.signal_policies), None)

    def entry(self) -> Replica:
        """Return what this replica tells the other services."""
        ric = self._ric
        return Replica(
            a1_url=self._a1_url,
            nodes={node_id: session.presence for node_id, session in ric.sessions.items()},
            signal_policies=list(ric.signal_policies.by_key),
            evidence=self._own_evidence(),
            pooled={node_id: self._parts_of(node_id) for node_id in ric.sessions},
            for_gnb=self.for_gnb,
        )

    def follow(self, own: Replica, has_policies: bool) -> None:
        """Take in the nodes, evidence and pooled rates of `others`, beside the entry last written.

        Of the replicas that have read the policies, the first by name sends their notifications.
        """
        ric = self._ric
        self._follow_nodes(own)
        ric.set_notification_leader(has_policies and all(self.name < o for o in self.others))
        remote = {n: r.evidence[n] for n, r in self._owners.items() if n in r.evidence}
        ric.enforcer.observe(evidence := remote | self._own_evidence())
        reporting = {node_id for node_id, known in evidence.items() if not known.is_silent}
        ric.pool.keep_only(reporting)
        for node_id in reporting & self._owners.keys():
            ric.pool.update(node_id, self._parts_in(self._owners[node_id], node_id))
        ric.signal_policies.drop_unclaimed()

    def _own_evidence(self) -> dict[str, AppliedPolicies]:
        return {name: self._ric.enforcer.own_evidence(s) for name, s in self._ric.sessions.items()}

    def _parts_of(self, node_id: str) -> list[tuple[str, int, Part]]:
        names, parts = self._ric.enforcer.names, self._ric.pool.parts_of(node_id)
        return [(*names[s], part) for s, part in parts.items() if s in names]

    def _parts_in(self, replica: Replica, node_id: str) -> dict[Statement, Part]:
        """Leave out a part for a policy whose newest version that replica has yet to read."""
        revision, policies = replica.evidence[node_id].revision, self._ric.index.policies
        return {
            statement: part
            for key, index, part in replica.pooled.get(node_id, ())
            if key in policies and policies[key].record.revision <= revision
            for statement in policies[key].statements[index : index + 1]
        }

    def _follow_nodes(self, own: Replica) -> None:
        """Learn of nodes elsewhere, and let go of any that has since dialled another replica."""
        ric = self._ric
        remote, self._owners = {}, {}
        for node_id, name in owners(self.others | {self.name: own}).items():
            if name == self.name:
                continue
            presence, session = self.others[name].nodes[node_id], ric.sessions.get(node_id)
            if not session:
                remote[node_id], self._owners[node_id] = presence, self.others[name]
            elif session.presence.dialled_at_us < presence.dialled_at_us:
                ric.supersede(session)
        known = self._remote_sessions
        gone = dict.fromkeys(known.keys() - remote.keys() - ric.sessions.keys())
        new = {
            node_id: presence.node()
            for node_id, presence in remote.items()
            if known.get(node_id) != presence.session or node_id not in ric.inventory.nodes
        }
        self._remote_sessions = {node_id: presence.session for node_id, presence in remote.items()}
        if gone or new:
            ric.enforcer.nodes_changed(gone | new)
