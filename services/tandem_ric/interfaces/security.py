"""Authentication, TLS and allowed hosts. Secrets come from the environment, never from flags."""

import hmac
import ipaddress
import ssl
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, FilePath, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tandem_ric.errors import InputError

# Design limit: 16 random hexadecimal digits are 64 bits, too many to guess over a network.
MIN_TOKEN_LENGTH = 16


def _split(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(names.lower().replace(",", " ").split()) if isinstance(names, str) else names


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class Access(IntEnum):
    """What a bearer token allows."""

    NONE = 0
    READ = 1
    WRITE = 2


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


class Security(BaseSettings):
    """Security settings, from TANDEM_TOKEN, TANDEM_READ_TOKEN and so on; see docs/security.md."""

    model_config = SettingsConfigDict(env_prefix="TANDEM_", env_ignore_empty=True, frozen=True)

    token: SecretStr | None = None
    read_token: SecretStr | None = None
    trusted_network: bool = False
    allowed_hosts: Names = ()
    notify_hosts: Names = ()
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None
    mutual_tls: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for token in filter(None, (self.token, self.read_token)):
            text = token.get_secret_value()
            if len(text) < MIN_TOKEN_LENGTH or not all("!" <= c <= "~" for c in text):
                raise ValueError(
                    f"a token needs {MIN_TOKEN_LENGTH} or more visible ASCII characters"
                )
        self._networks()
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("TANDEM_TLS_CERT and TANDEM_TLS_KEY go together")
        if self.mutual_tls and not (self.tls_ca and self.tls_cert):
            raise ValueError("TANDEM_MUTUAL_TLS needs TANDEM_TLS_CA and TANDEM_TLS_CERT")
        if self.uses_tls:
            try:
                self.client_context()
            except ssl.SSLError as error:
                raise ValueError(f"the TANDEM_TLS_* files are not matching PEM: {error}") from None
        return self

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            detail = error.errors()[0]
            variable = "".join(f"TANDEM_{str(name).upper()}: " for name in detail["loc"])
            raise InputError(variable + detail["msg"].removeprefix("Value error, ")) from None

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls_cert or self.tls_ca)

    @property
    def scheme(self) -> str:
        return "https" if self.uses_tls else "http"

    @property
    def client_ca(self) -> Path | None:
        """The authority that must have signed a client's certificate, if one is required."""
        return self.tls_ca if self.mutual_tls else None

    @property
    def headers(self) -> dict[str, str]:
        """The Authorization header that a client sends (RFC 6750), if there is a token."""
        token = self.token or self.read_token
        return {"authorization": f"Bearer {token.get_secret_value()}"} if token else {}

    def client_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.tls_ca)
        if self.tls_cert:
            context.load_cert_chain(self.tls_cert, self.tls_key)
        return context

    def check_listening(self, host: str) -> None:
        """Raise `InputError` if the settings are incomplete, or unsafe for listening on `host`."""
        if self.read_token and not self.token:
            raise InputError("TANDEM_READ_TOKEN needs TANDEM_TOKEN, or nobody could write")
        if self.tls_ca and not self.tls_cert:
            raise InputError(
                "a service with TANDEM_TLS_CA needs TANDEM_TLS_CERT and TANDEM_TLS_KEY"
            )
        if not (is_loopback(host) or self.token or self.trusted_network):
            raise InputError(
                f"--host {host} is reachable from other machines: set TANDEM_TOKEN, or "
                "TANDEM_TRUSTED_NETWORK=true if everyone on that network may control the RAN"
            )

    def access(self, authorization: str) -> Access:
        """Return what the bearer of an Authorization header may do."""
        if not self.token:
            return Access.WRITE
        scheme, _, given = authorization.partition(" ")
        for token, access in ((self.token, Access.WRITE), (self.read_token, Access.READ)):
            expected = token.get_secret_value().encode() if token else None
            matches = expected and hmac.compare_digest(given.encode(errors="replace"), expected)
            if matches and scheme.lower() == "bearer":
                return access
        return Access.NONE

    def allows_host(self, host: str) -> bool:
        """Whether to serve a request with this Host header. This guards against DNS rebinding."""
        return bool(self.token or _address(host) or host in ("localhost", *self.allowed_hosts))

    def may_notify(self, host: str) -> bool:
        """Whether a client may have notifications sent to `host`: loopback, or a listed one."""
        if is_loopback(host) or host in self.notify_hosts:
            return True
        address = _address(host)
        return address is not None and any(address in network for network in self._networks())

    def _networks(self) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
        return [ipaddress.ip_network(n, strict=False) for n in self.notify_hosts if "/" in n]
