"""Write or delete a policy over A1, and report whether it changed even if a response is lost."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

from tandem_ric.errors import InputError, UnreachableError
from tandem_ric.interfaces.a1.types import policy_path

# Chosen: about a second in all, since a user is waiting for the result.
_READ_ATTEMPTS = 3
_RETRY_S = 0.3


class Reply(NamedTuple):
    """An HTTP status, with the JSON body of a success or else the error's message."""

    status: int
    content: Any


# Takes a method, a path and JSON or None. Raises `UnreachableError` if there is no answer.
Send = Callable[[str, str, Any], Awaitable[Reply]]


class RefusedError(InputError):
    """The policy was not changed. `status` is the HTTP status that says why."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class UnknownOutcomeError(InputError):
    """A write was sent, and its result is unknown."""


class PolicyEditor:
    """Writes to one policy. A failure is a `RefusedError` or an `UnknownOutcomeError`."""

    def __init__(self, send: Send, type_id: str, policy_id: str) -> None:
        self._send = send
        self._path = policy_path(type_id, policy_id)
        self._status_path = policy_path(type_id, policy_id, root="/v1")

    async def put(self, policy: Any) -> dict[str, Any]:
        """Store a policy and return its status.

        The xApp refuses to replace a policy that can be applied by one that cannot.
        """
        await self._check_reachable()
        await self._write(policy)
        return await self._status()

    async def delete(self) -> None:
        await self._check_reachable()
        await self._write(None)

    async def _call(self, method: str, path: str, content: Any = None) -> Any:
        reply = await self._send(method, path, content)
        # A server or a proxy that failed or gave up may have done the work all the same.
        if reply.status >= 500 or reply.status == HTTPStatus.REQUEST_TIMEOUT:
            raise UnreachableError(reply.content)
        if reply.status >= 300:
            raise RefusedError(reply.status, reply.content)
        return reply.content

    async def _read(self) -> Any:
        """Return None if there is no such policy."""
        try:
            return await self._call("GET", self._path)
        except RefusedError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    async def _check_reachable(self) -> None:
        """Read before writing, so that an xApp that is down is not mistaken for a lost response."""
        try:
            await self._read()
        except UnreachableError as error:
            cause = f"{error}; nothing was changed"
            raise RefusedError(HTTPStatus.FAILED_DEPENDENCY, cause) from error
        except RefusedError as error:
            # A damaged record cannot be read, but must be possible to delete.
            if error.status != HTTPStatus.CONFLICT:
                raise

    async def _write(self, policy: Any) -> None:
        """Store a policy, or delete it if it is None. With no response, read it back to check."""
        try:
            if policy is None:
                await self._call("DELETE", self._path)
            else:
                await self._call("PUT", f"{self._path}?keepApplicable=true", policy)
        except UnreachableError as error:
            for _ in range(_READ_ATTEMPTS):
                await asyncio.sleep(_RETRY_S)
                with suppress(InputError):
                    if await self._read() == policy:
                        return
            # Not finding the change proves nothing, since the request may still be on its way.
            raise UnknownOutcomeError(f"{error}; the change may still take effect") from error

    async def _status(self) -> dict[str, Any]:
        for _ in range(_READ_ATTEMPTS):
            try:
                return dict(await self._call("GET", self._status_path))
            except InputError as error:
                cause = str(error)
                await asyncio.sleep(_RETRY_S)
        raise UnknownOutcomeError(f"the policy was stored, but its status is unknown: {cause}")
