"""The A1-P v2 server."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic_core import from_json, to_json

from tandem_ric.core.sla.statements import Sla
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.schema import draft07, inline_schema
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.interfaces.a1.status import status_json
from tandem_ric.interfaces.a1.types import (
    CONTROL_SIGNAL,
    POLICY_TYPES,
    ROOT,
    parse_policy,
    policy_path,
)
from tandem_ric.interfaces.http.access import MAX_BODY_BYTES, requester
from tandem_ric.interfaces.logs import audit, timestamp
from tandem_ric.interfaces.sdl import SdlError
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.security import Security
from tandem_ric.xapp.api.notifications import check_destination
from tandem_ric.xapp.api.relay import Relay
from tandem_ric.xapp.state.fulfilment import Row, fulfilment_of, sla_rows
from tandem_ric.xapp.state.policy import Policy, PolicyRecord, policy_key, split_key
from tandem_ric.xapp.state.policy_index import ConflictError
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.signal_policies import SignalPolicy
from tandem_ric.xapp.state.status import EnforcementStatus
from tandem_ric.xapp.storage.replication import Replication

MAX_POLICY_ID_LENGTH = 256  # a design limit, since the id is part of an SDL key
# A status waits this long for a node's answer: two ticks of up to 1 s, and a heartbeat.
_PENDING_S, _POLL_S = 2.5, 0.02

TypeId = Annotated[str, Path(examples=list(POLICY_TYPES))]
Destination = Annotated[str | None, Query(alias="notificationDestination")]
KeepApplicable = Annotated[
    bool,
    Query(
        alias="keepApplicable",
        description="Not in A1: refuse to replace a policy that can be applied by one that cannot.",
    ),
]

_POLICY = "/policytypes/{type_id}/policies/{policy_id}"
_TYPE_OBJECTS = {
    type_id: {"policySchema": draft07(kind.body), "statusSchema": draft07(kind.status)}
    for type_id, kind in POLICY_TYPES.items()
}
_ANY_POLICY = {"anyOf": [inline_schema(kind.body) for kind in POLICY_TYPES.values()]}
_PUT_DOCUMENT = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": _ANY_POLICY}}}
}


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = content if isinstance(content, bytes) else to_json(content)
    return Response(body, status, headers, "application/json")


def _check_type(type_id: str) -> None:
    if type_id not in POLICY_TYPES:
        raise HTTPException(404, f"no such policy type; there are {', '.join(POLICY_TYPES)}")


class A1Api:
    """The routes of A1-P v2. A short-lived signal policy is served only by its node's replica."""

    def __init__(
        self, ric: Ric, replication: Replication, relay: Relay, security: Security
    ) -> None:
        self._ric, self._replication = ric, replication
        self._relay, self._security = relay, security
        self.router = router = APIRouter(tags=["A1-P"])
        created: dict[int | str, dict[str, Any]] = {201: {"description": "Created"}}
        router.put(ROOT + _POLICY, responses=created, openapi_extra=_PUT_DOCUMENT)(self.put_policy)
        router.get(ROOT + _POLICY)(self.get_policy)
        router.delete(ROOT + _POLICY, status_code=204)(self.delete_policy)
        router.get(ROOT + _POLICY + "/status")(self.get_status)
        router.get(ROOT + "/policytypes")(self.list_types)
        router.get(ROOT + "/policytypes/{type_id}")(self.get_type)
        router.get(ROOT + "/policytypes/{type_id}/policies")(self.list_policies)
        router.get("/v1" + _POLICY)(self.explain_policy)

    async def list_types(self) -> list[str]:
        return list(POLICY_TYPES)

    async def get_type(self, type_id: TypeId) -> dict[str, Any]:
        _check_type(type_id)
        return _TYPE_OBJECTS[type_id]

    async def list_policies(self, type_id: TypeId) -> list[str]:
        _check_type(type_id)
        await self._catch_up()
        elsewhere = (
            key for r in self._replication.view.others.values() for key in r.signal_policies
        )
        prefix = policy_key(type_id, "")
        keys = {
            *self._ric.index.policies,
            *self._replication.policies.unreadable,
            *self._ric.signal_policies.by_key,
            *elsewhere,
        }
        return sorted(split_key(key)[1] for key in keys if key.startswith(prefix))

    async def put_policy(
        self,
        request: Request,
        type_id: TypeId,
        policy_id: str,
        destination: Destination = None,
        keep_applicable: KeepApplicable = False,
    ) -> Response:
        _check_type(type_id)
        if len(policy_id) > MAX_POLICY_ID_LENGTH:
            raise InputError(f"a policy id has at most {MAX_POLICY_ID_LENGTH} characters")
        if destination is not None:
            check_destination(destination, self._security)
        # Editors on Windows start a file with a byte-order mark.
        text = (await request.body()).removeprefix(b"\xef\xbb\xbf")
        key, body = policy_key(type_id, policy_id), parse_policy(type_id, text)
        try:
            if not (isinstance(body, ControlSignal) and body.valid_rounds):
                is_new = await self._store(request, key, text, destination, keep_applicable)
            elif url := self._relay.target(
                request, self._replication.view.url_serving(body.scope.node_id)
            ):
                return await self._relay.forward(request, url)
            else:
                is_new = self._post(SignalPolicy(key, text, body, destination))
        except ConflictError as conflict:
            raise HTTPException(409, str(conflict)) from conflict
        if not is_new:
            return _json(text)
        return _json(text, 201, {"Location": policy_path(type_id, policy_id)})

    async def _store(
        self,
        request: Request,
        key: str,
        text: bytes,
        destination: str | None,
        keep_applicable: bool,
    ) -> bool:
        if len(text) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a stored policy is at most {MAX_BODY_BYTES} bytes")
        record = PolicyRecord(
            policy=from_json(text),
            notification_destination=destination,
            updated_by=requester(request),
            updated_at=timestamp(),
        )
        is_new = await self._replication.policies.put(
            key, record, self._check_applicable if keep_applicable else None
        )
        audit.info("%s put %s", record.updated_by, key)
        return not self._ric.signal_policies.delete(key) and is_new

    def _check_applicable(self, old: Policy, new: Policy) -> None:
        inventory = self._ric.inventory
        if (why := inventory.why_not_applicable(new)) and not inventory.why_not_applicable(old):
            raise InputError(f"the stored policy stays, since this one cannot be applied: {why}")

    def _post(self, policy: SignalPolicy) -> bool:
        if policy.key in self._ric.index.policies:
            raise ConflictError("this id holds a pinned signal; delete it first")
        is_new = self._ric.signal_policies.put(policy)
        if is_new:
            self._ric.on_roster_change()
        return is_new

    async def get_policy(self, request: Request, type_id: TypeId, policy_id: str) -> Response:
        match await self._find(request, type_id, policy_id):
            case Policy(record=record):
                return _json(record.policy)
            case SignalPolicy(text=text):
                return _json(text)
            case relayed:
                return relayed

    async def get_status(self, request: Request, type_id: TypeId, policy_id: str) -> Response:
        found = await self._find(request, type_id, policy_id)
        if isinstance(found, Response):
            return found
        status = await self._status(found)
        if signal := found.pin if isinstance(found, Policy) else found.signal:
            return _json(self._ric.signal_status(signal.scope.node_id, status))
        return _json(status_json(status.reason))

    async def explain_policy(self, request: Request, type_id: TypeId, policy_id: str) -> Response:
        """What A1's status has no room for: an explanation, who set it, and its fulfilment."""
        found = await self._find(request, type_id, policy_id)
        if isinstance(found, Response):
            return found
        status = await self._status(found)
        details: dict[str, object] = {"explanation": status.explanation}
        if isinstance(found, Policy):
            details |= {"updatedBy": found.record.updated_by, "updatedAt": found.record.updated_at}
            if slas := [sla for sla in found.statements if isinstance(sla, Sla)]:
                details["fulfilment"] = await self._fulfilment(found, slas)
        return _json(status_json(status.reason) | details)

    async def delete_policy(self, request: Request, type_id: TypeId, policy_id: str) -> Response:
        _check_type(type_id)
        key = policy_key(type_id, policy_id)
        if self._ric.signal_policies.delete(key):
            self._ric.on_roster_change()
        elif url := self._holder(request, key):
            return await self._relay.forward(request, url)
        elif len(policy_id) > MAX_POLICY_ID_LENGTH or not await self._replication.policies.delete(
            key
        ):
            raise HTTPException(404, "no such policy")
        audit.info("%s deleted %s", requester(request), key)
        return Response(status_code=204)

    async def _status(self, found: Policy | SignalPolicy) -> EnforcementStatus:
        """Give the nodes a moment to answer, so that a status read right after a write is final."""
        if isinstance(found, SignalPolicy):
            return self._ric.signal_policies.status(found)
        enforcer = self._ric.enforcer
        with suppress(TimeoutError):
            async with asyncio.timeout(_PENDING_S):
                while (status := enforcer.status(found)).is_pending:  # noqa: ASYNC110
                    await asyncio.sleep(_POLL_S)
        if status.is_pending:
            enforcer.notify_again(found)
        return status

    async def _fulfilment(self, policy: Policy, slas: list[Sla]) -> Row:
        ric, named = self._ric, list(split_key(policy.key))
        node_ids = [node.node_id for node, _ in ric.inventory.covered_by(policy)]
        reports = await self._replication.reports_on([n for n in node_ids if n not in ric.sessions])
        rows = {
            node_id: [row for row in report["slas"] if row["policy"] == named]
            if report.get("policy_revision", -1) >= policy.record.revision
            else []
            for node_id, report in reports.items()
        }
        for session in filter(None, map(ric.sessions.get, node_ids)):
            if session.is_fresh:
                which = np.isin(session.controller.objectives.sla, np.array(slas))
                rows[session.node.node_id] = sla_rows(session.controller, ric.enforcer.names, which)
        left_out = [node_id for node_id, own in rows.items() if not own]
        every_row = [row for own in rows.values() for row in own]
        return fulfilment_of(every_row, max(sla.probability for sla in slas), left_out)

    def _holder(self, request: Request, key: str) -> str | None:
        stored = key in self._ric.index.policies
        return (
            None if stored else self._relay.target(request, self._replication.view.url_holding(key))
        )

    async def _find(
        self, request: Request, type_id: str, policy_id: str
    ) -> Policy | SignalPolicy | Response:
        """Return a policy, or the answer of the replica that holds it."""
        _check_type(type_id)
        key = policy_key(type_id, policy_id)
        if signal_policy := self._ric.signal_policies.by_key.get(key):
            return signal_policy
        # An rApp must learn that its policy is gone even while the SDL is too.
        await self._catch_up(must_have_loaded=type_id != CONTROL_SIGNAL)
        if policy := self._ric.index.policies.get(key):
            return policy
        if url := self._holder(request, key):
            return await self._relay.forward(request, url)
        if cause := self._replication.policies.unreadable.get(key):
            raise UnreadableError(cause)
        raise HTTPException(404, "no such policy")

    async def _catch_up(self, *, must_have_loaded: bool = True) -> None:
        """See other replicas' writes. With no SDL, reads are answered from memory."""
        if not self._replication.health.fault:
            with suppress(SdlError):
                await self._replication.policies.refresh()
        if must_have_loaded and not self._replication.policies.loaded:
            raise SdlError("the policies have not been read yet")
