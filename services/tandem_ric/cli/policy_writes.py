"""The writes of `tandem policy`, with errors that say whether anything was changed."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.editing import PolicyEditor, RefusedError, Reply, UnknownOutcomeError


async def _send(a1: A1Client, method: str, path: str, content: Any) -> Reply:
    return Reply(*await asyncio.to_thread(a1.send, method, path, json=content))


def _run[Result](edit: Coroutine[Any, Any, Result], refusal: str) -> Result:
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
