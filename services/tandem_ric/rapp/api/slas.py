"""The live page's SLA editor, which makes its A1 calls through the rApp."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic_core import from_json, to_json

from tandem_ric import quantities
from tandem_ric.errors import UnreachableError
from tandem_ric.interfaces.a1.editing import PolicyEditor, RefusedError, Reply, UnknownOutcomeError
from tandem_ric.interfaces.a1.slices import SliceSlaTarget, SliceTailSla
from tandem_ric.interfaces.a1.types import POLICY_TYPES, ROOT, parse_policy, policy_path
from tandem_ric.interfaces.http.async_client import AsyncClient
from tandem_ric.rapp.storage.reports import ReportReader, policies_of
from tandem_ric.validation import check_choice

_SLA_TYPES = [
    type_id
    for type_id, kind in POLICY_TYPES.items()
    if issubclass(kind.body, SliceSlaTarget | SliceTailSla)
]
_MOST_POLICIES = 20  # of those in force nowhere, since each costs an A1 call
_BOUNDS = {
    "rate": ("minRateKbps", quantities.kbps, "the rate", "Mbit/s"),
    "delay": ("maxDelayMs", quantities.milliseconds, "the delay", "ms"),
}


def sla_routes(reports: ReportReader, client: AsyncClient, a1_url: str) -> APIRouter:
    router = APIRouter(prefix="/v1/slas", tags=["live page"])

    async def send(request: Request, method: str, path: str, content: Any) -> Reply:
        body = None if content is None else to_json(content)
        try:
            answer = await client.send_on_behalf(request, method, a1_url + path, body)
        except HTTPException as error:
            raise UnreachableError(error.detail) from error
        if not answer.is_success:
            return Reply(answer.status, answer.problem)
        return Reply(answer.status, from_json(answer.body) if answer.body else None)

    async def read(request: Request, path: str) -> Any:
        answer = await client.send_on_behalf(request, "GET", a1_url + path)
        if not answer.is_success:
            raise HTTPException(answer.status, answer.problem)
        return from_json(answer.body)

    @contextmanager
    def editing(request: Request, type_id: str, policy_id: str) -> Iterator[PolicyEditor]:
        check_choice("SLA type", type_id, _SLA_TYPES)
        try:
            yield PolicyEditor(partial(send, request), type_id, policy_id)
        except RefusedError as error:
            raise HTTPException(error.status, str(error)) from error
        except UnknownOutcomeError as error:
            raise HTTPException(504, str(error)) from error

    async def describe(request: Request, type_id: str, policy_id: str) -> dict[str, Any]:
        status = await read(request, policy_path(type_id, policy_id, root="/v1"))
        return {"type": type_id, "id": policy_id, **status}

    async def describe_unless_gone(request: Request, *policy: str) -> dict[str, Any] | None:
        try:
            return await describe(request, *policy)
        except HTTPException as error:
            if error.status_code != 404:
                raise
            return None

    @router.get("")
    async def list_slas(request: Request, node: str, cell: int) -> dict[str, Any]:
        """The SLA policies in force in a cell, then those in force nowhere; `more` is the rest."""
        stored = {
            (type_id, policy_id)
            for type_id in _SLA_TYPES
            for policy_id in await read(request, f"{ROOT}/policytypes/{type_id}/policies")
        }
        slas = {node_id: report["slas"] for node_id, report in (await reports.read()).items()}
        here = policies_of(sla for sla in slas.get(node, ()) if sla["cell"] == cell)
        unused = stored.difference(*map(policies_of, slas.values()))
        chosen = sorted(stored & here) + sorted(unused)[:_MOST_POLICIES]
        described = await asyncio.gather(*(describe_unless_gone(request, *p) for p in chosen))
        return {"policies": list(filter(None, described)), "more": len(stored) - len(chosen)}

    @router.get("/terms")
    async def read_terms(metric: Literal["rate", "delay"], bound: str, share: str) -> Any:
        """Read quantities as `tandem policy set` does, and return them under their A1 keys.

        A bare number is in the unit that the form shows: Mbit/s, ms or percent.
        """
        key, read, field, unit = _BOUNDS[metric]
        share = quantities.with_default_unit("the share of windows", share, "%")
        return {
            key: read(field, quantities.with_default_unit(field, bound, unit)),
            "probability": quantities.share("the share of windows", share),
        }

    @router.get("/{type_id}/{policy_id}")
    async def get_sla(request: Request, type_id: str, policy_id: str) -> dict[str, Any]:
        """An A1 policy, with its status in words."""
        check_choice("SLA type", type_id, _SLA_TYPES)
        policy = await read(request, policy_path(type_id, policy_id))
        return await describe(request, type_id, policy_id) | {"policy": policy}

    @router.put("/{type_id}/{policy_id}")
    async def put_sla(request: Request, type_id: str, policy_id: str) -> dict[str, Any]:
        """Pass an A1 policy on to the xApp, and return its status in words.

        After a 4xx the policy is as it was. After a 504 it may or may not have changed.
        """
        with editing(request, type_id, policy_id) as editor:
            text = await request.body()
            parse_policy(type_id, text)  # so that what is no JSON gets the xApp's own message
            return {"type": type_id, "id": policy_id, **await editor.put(from_json(text))}

    @router.delete("/{type_id}/{policy_id}", status_code=204)
    async def delete_sla(request: Request, type_id: str, policy_id: str) -> None:
        """After a 4xx the policy is as it was. After a 504 it may or may not be gone."""
        with editing(request, type_id, policy_id) as editor:
            await editor.delete()

    return router
