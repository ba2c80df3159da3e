"""Blocking HTTP calls, for commands and for users' programs."""

import os
from typing import Any
from urllib.parse import quote

import httpx

from tandem_ric.errors import InputError, UnreachableError
from tandem_ric.interfaces.http.addresses import service_url
from tandem_ric.interfaces.security import Security


class ServiceClient:
    """A blocking client of a service. Every failure raises `InputError` with the cause."""

    def __init__(self, base_url: str, security: Security | None = None) -> None:
        security = security or Security()
        self.http = httpx.Client(
            base_url=service_url(base_url),
            headers=security.headers,
            verify=security.client_context(),
            trust_env=False,  # a proxy meant for the internet must not get our tokens
        )

    def send(self, method: str, path: str, **request: Any) -> tuple[int, Any]:
        """Return the HTTP status, with the JSON body of a success or else the error's message."""
        try:
            response = self.http.request(method, path, **request)
        except httpx.TransportError as error:
            raise UnreachableError(f"no answer from {self.http.base_url}: {error}") from error
        is_json = "json" in response.headers.get("content-type", "") and response.content
        reply = response.json() if is_json else None
        if response.is_success:
            return response.status_code, reply
        cause = reply.get("detail") if isinstance(reply, dict) else None
        status = response.status_code
        return status, cause or f"HTTP {status} from {self.http.base_url}"

    def call(self, method: str, path: str, **request: Any) -> Any:
        """Return the JSON of the reply, or None if it has none."""
        status, content = self.send(method, path, **request)
        if httpx.codes.is_success(status):
            return content
        unavailable = status == httpx.codes.SERVICE_UNAVAILABLE
        raise (UnreachableError if unavailable else InputError)(content)

    def close(self) -> None:
        self.http.close()


def operator_client[Client: ServiceClient](url: str, kind: type[Client]) -> Client:
    """Return a client with the environment's credentials, which gives its user's name for audit."""
    client = kind(url, Security.from_environment())
    client.http.headers["from"] = quote(os.environ.get("USER", "tandem"))
    return client
