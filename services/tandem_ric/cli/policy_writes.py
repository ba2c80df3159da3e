"""The writes of `tandem policy`, with errors that say whether anything was changed."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any, TypeVar

import httpx

from tandem_ric.errors import InputError, UnreachableError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.editing import PolicyEditor, RefusedError, Reply, UnknownOutcomeError

Result = TypeVar("Result")


async def _send(a1: A1Client, method: str, path: str, content: Any) -> Reply:
    """Unlike `A1Client.call`, this keeps the status, which tells a refusal from a failure."""
    try:
        response = await asyncio.to_thread(a1.http.request, method, path, json=content)
    except httpx.TransportError as error:
        raise UnreachableError(f"no answer from {a1.http.base_url}: {error}") from error
    is_json = "json" in response.headers.get("content-type", "") and response.content
    reply = response.json() if is_json else None
    if response.is_success:
        return Reply(response.status_code, reply)
    cause = reply.get("detail") if isinstance(reply, dict) else None
    status = response.status_code
    return Reply(status, cause or f"HTTP {status} from {a1.http.base_url}")


def _run(edit: Coroutine[Any, Any, Result], refusal: str) -> Result:
    try:
        return asyncio.run(edit)
    except RefusedError as error:
        raise InputError(f"{refusal}: {error}") from error
    except UnknownOutcomeError as error:
        raise InputError(f"outcome unknown, see `tandem policy list`: {error}") from error


def put_policy(a1: A1Client, type_id: str, name: str, policy: Any) -> dict[str, Any]:
    """Store a policy, and return its status."""
    return _run(PolicyEditor(partial(_send, a1), type_id, name).put(policy), "not set")


def delete_policy(a1: A1Client, type_id: str, name: str) -> None:
    _run(PolicyEditor(partial(_send, a1), type_id, name).delete(), "not deleted")
