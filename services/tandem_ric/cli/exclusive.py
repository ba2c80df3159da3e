"""Allow one `tandem up` per SDL, since services that share an SDL act as replicas."""

import fcntl
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tandem_ric.cli.renewal import renewing
from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError, command_sdl, sqlite_path
from tandem_ric.interfaces.sdl.roster import LIFETIME_S, owners, read_roster

_LEASE = "lease/@up"  # no node id has an @
# Chosen: short beside the wait below.
_POLL_S = 0.1
# The lease and the roster entry of a killed run have expired by then.
_WAIT_S = LIFETIME_S + 1
_ADVICE = "choose another with --sdl or --state-dir"


@contextmanager
def exclusive_sdl(url: str | None, state_dir: Path) -> Iterator[Sdl]:
    """Open the SDL, or raise `InputError` if another run or any xApp is using it."""
    path = sqlite_path(url, state_dir)
    with command_sdl(url, state_dir) as sdl, _file_lock(path) if path else _lease(sdl):
        deadline_s = time.monotonic() + _WAIT_S
        while roster := read_roster(sdl):
            if time.monotonic() > deadline_s:
                nodes = "".join(f", with node {name!r}" for name in sorted(owners(roster))[:1])
                cause = f"the xApp at {min(roster)} is already running on it{nodes}"
                raise InputError(f"{path or '--sdl'}: {cause}; {_ADVICE}")
            time.sleep(_POLL_S)
        yield sdl


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cause = "another `tandem up` is using it; choose another with --state-dir"
            raise InputError(f"{path}: {cause}") from None
        yield


@contextmanager
def _lease(sdl: Sdl) -> Iterator[None]:
    """Hold an expiring key. The roster alone would let in two runs that start together."""
    holder = secrets.token_hex().encode()

    def write(value: bytes | None, expected: bytes | None) -> bool:
        changes, expiry_s = {_LEASE: value}, {_LEASE: LIFETIME_S}
        return sdl.write(Namespace.LEARNERS, changes, expect={_LEASE: expected}, expiry_s=expiry_s)

    def renew() -> None:
        if not write(holder, expected=holder):
            write(holder, expected=None)

    deadline_s = time.monotonic() + _WAIT_S
    while not write(holder, expected=None):
        if time.monotonic() > deadline_s:
            raise InputError(f"--sdl: another `tandem up` is using it; {_ADVICE}")
        time.sleep(_POLL_S)
    try:
        with renewing(renew):
            yield
    finally:
        with suppress(SdlError):  # it expires by itself
            write(None, expected=holder)
