"""This replica's traffic with the SDL, all of it beside the ticks and none in their way."""

import asyncio
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from tandem_ric.core.sla.pooling import Part
from tandem_ric.core.sla.statements import Statement
from tandem_ric.interfaces.e2.setup import node_from_text
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.health import SdlHealth
from tandem_ric.interfaces.sdl.roster import LIFETIME_S, Evidence, Replica, owners, read_roster
from tandem_ric.xapp.state.reports import node_report
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.session import STALE_AFTER_S

FOLLOW_S = 0.1
HEARTBEAT_S = 0.5
PUBLISH_S = 1.0


class Replication:
    """Follows what other replicas store, and tells them and the rApp what this one serves."""

    def __init__(self, ric: Ric, sdl: Sdl, name: str, a1_url: str | None) -> None:
        self._ric, self._sdl, self._name, self._a1_url = ric, sdl, name, a1_url
        self.health = SdlHealth()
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

    async def follow(self) -> None:
        with self.health.watching("follow"):
            await self._ric.store.refresh()
            await self._ric.models.refresh()

    async def heartbeat(self) -> None:
        ric = self._ric
        own = Replica(
            a1_url=self._a1_url,
            nodes={node_id: session.presence for node_id, session in ric.sessions.items()},
            signal_policies=list(ric.signal_policies.by_key),
            evidence=self._own_evidence(),
            pooled={node_id: self._parts_of(node_id) for node_id in ric.sessions},
        )
        with self.health.watching("heartbeat"):
            self.others = await asyncio.to_thread(self._exchange, own)
        self._follow_nodes(own)
        ric.set_notification_leader(
            ric.store.loaded and all(self._name < other for other in self.others)
        )
        remote = {n: r.evidence[n] for n, r in self._owners.items() if n in r.evidence}
        ric.enforcer.observe(evidence := remote | self._own_evidence())
        reporting = {node_id for node_id, known in evidence.items() if not known.is_silent}
        ric.pool.keep_only(reporting)
        for node_id in reporting & self._owners.keys():
            ric.pool.update(node_id, self._parts_in(self._owners[node_id], node_id))
        ric.signal_policies.tidy()

    def _own_evidence(self) -> dict[str, Evidence]:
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

    def _exchange(self, own: Replica) -> dict[str, Replica]:
        self._sdl.write(
            Namespace.ROSTER, {self._name: own.to_bytes()}, expiry_s={self._name: LIFETIME_S}
        )
        return read_roster(self._sdl, but=self._name)

    def _follow_nodes(self, own: Replica) -> None:
        """Learn of nodes elsewhere, and let go of any that has since dialled another replica."""
        ric = self._ric
        remote, self._owners = {}, {}
        for node_id, name in owners(self.others | {self._name: own}).items():
            if name == self._name:
                continue
            presence, session = self.others[name].nodes[node_id], ric.sessions.get(node_id)
            if not session:
                remote[node_id], self._owners[node_id] = presence, self.others[name]
            elif session.presence.dialled_at_us < presence.dialled_at_us:
                ric.supersede(session)
        known = self._remote_sessions
        gone = dict.fromkeys(known.keys() - remote.keys() - ric.sessions.keys())
        new = {
            node_id: node_from_text(presence.setup)
            for node_id, presence in remote.items()
            if known.get(node_id) != presence.session or node_id not in ric.enforcer.inventory.nodes
        }
        self._remote_sessions = {node_id: presence.session for node_id, presence in remote.items()}
        if gone or new:
            ric.enforcer.nodes_changed(gone | new)

    async def publish_kpis(self) -> None:
        reports = {}
        for node_id, session in list(self._ric.sessions.items()):
            if session.is_fresh:
                report = node_report(session, self._ric.enforcer)
                reports[node_id] = to_json(report, inf_nan_mode="null")
                await asyncio.sleep(0)
        if reports:
            expiry_s = dict.fromkeys(reports, STALE_AFTER_S)
            with suppress(SdlError):  # the heartbeat reports it
                await asyncio.to_thread(self._sdl.write, Namespace.KPIS, reports, expiry_s=expiry_s)

    async def reports_on(self, node_ids: list[str]) -> dict[str, Any]:
        """Return what other replicas have published on these nodes; nothing if the SDL is down."""
        if node_ids and not self.health.fault:
            with suppress(SdlError):
                stored = await asyncio.to_thread(self._sdl.get, Namespace.KPIS, node_ids)
                return {node_id: from_json(data) for node_id, data in stored.items()}
        return {}

    async def leave(self) -> None:
        """Drop out of the roster now, rather than when the entry expires."""
        with suppress(SdlError):
            await asyncio.to_thread(self._sdl.write, Namespace.ROSTER, {self._name: None})
