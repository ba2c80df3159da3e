"""This replica's traffic with the SDL. It runs in the background, and never blocks a tick."""

import asyncio
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.health import SdlHealth
from tandem_ric.interfaces.sdl.roster import LIFETIME_S, Replica, read_roster
from tandem_ric.xapp.state.replicas import ReplicaView
from tandem_ric.xapp.state.reports import node_report
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.session import STALE_AFTER_S
from tandem_ric.xapp.storage.models import ModelStore
from tandem_ric.xapp.storage.policies import PolicyStore

# Others' writes show within a default tick, and nodes' reports are published once a default round.
FOLLOW_S = 0.1
HEARTBEAT_S = 0.5
PUBLISH_S = 1.0


class Replication:
    """Follows what other replicas store, and tells them and the rApp what this one serves."""

    def __init__(self, sdl: Sdl, ric: Ric, view: ReplicaView) -> None:
        self._sdl, self._ric, self.view = sdl, ric, view
        probability = ric.config.standard_probability
        self.policies = PolicyStore(sdl, ric.index, probability, ric.policies_changed)
        self.models = ModelStore(sdl, ric.swap_model)
        self.health = SdlHealth()

    async def follow(self) -> None:
        with self.health.tracking("follow"):
            await self.policies.refresh()
            await self.models.refresh()

    async def heartbeat(self) -> None:
        """Renew this replica's roster entry, and read the others'."""
        own = self.view.entry()
        with self.health.tracking("heartbeat"):
            self.view.others = await asyncio.to_thread(self._exchange, own)
        self.view.follow(own, self.policies.loaded)

    def _exchange(self, own: Replica) -> dict[str, Replica]:
        name = self.view.name
        self._sdl.write(Namespace.ROSTER, {name: own.to_bytes()}, expiry_s={name: LIFETIME_S})
        others = read_roster(self._sdl, but=name).items()
        return {other: entry for other, entry in others if entry.for_gnb == own.for_gnb}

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
            await asyncio.to_thread(self._sdl.write, Namespace.ROSTER, {self.view.name: None})
