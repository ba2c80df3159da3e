"""Hosts, ports and service URLs."""

import re
import socket

from tandem_ric.errors import InputError


def authority(host: str, port: int) -> str:
    """Return host:port, with an IPv6 address in brackets (RFC 3986, 3.2)."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def reachable(host: str) -> str:
    """Return an address at which this machine reaches a server that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def service_url(text: str) -> str:
    """Return a service's base URL with no slash at its end, or raise `InputError`."""
    match = re.fullmatch(
        r"https?://(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?(/[\w./~-]*)?", text, re.A
    )
    if not match or int(match[2] or 0) >= 2**16:
        raise InputError(
            "a service's URL looks like http://127.0.0.1:8081, with no user or password"
        )
    return text.rstrip("/")


def listen(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket, or raise `InputError` with the cause."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"cannot listen on {authority(host, port)}: {cause}") from None
