"""One `tandem up` to an SDL. Services that share an SDL take each other for replicas."""

import fcntl
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tandem_ric.cli.upkeep import kept_up
from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError, opened_once, sqlite_path
from tandem_ric.interfaces.sdl.roster import LIFETIME_S, owners, read_roster

_LEASE = "lease/@up"  # no node id has an @
_LOOK_S = 0.1
# What a killed run left in the SDL has expired by then.
_WAIT_S = LIFETIME_S + 1
_WAY_OUT = "choose another with --sdl or --state-dir"


@contextmanager
def exclusive_sdl(url: str | None, state_dir: Path) -> Iterator[Sdl]:
    """Open the SDL, or raise `InputError` if another run or any xApp is using it."""
    path = sqlite_path(url, state_dir)
    with opened_once(url, state_dir) as sdl, _file_lock(path) if path else _lease(sdl):
        deadline_s = time.monotonic() + _WAIT_S
        while roster := read_roster(sdl):
            if time.monotonic() > deadline_s:
                nodes = "".join(f", with node {name!r}" for name in sorted(owners(roster))[:1])
                cause = f"the xApp at {min(roster)} is already running on it{nodes}"
                raise InputError(f"{path or '--sdl'}: {cause}; {_WAY_OUT}")
            time.sleep(_LOOK_S)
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

    def write(value: bytes | None, was: bytes | None) -> bool:
        return sdl.write(
            Namespace.LEARNERS, {_LEASE: value}, expect={_LEASE: was}, expiry_s={_LEASE: LIFETIME_S}
        )

    def renew() -> None:
        if not write(holder, was=holder):
            write(holder, was=None)

    deadline_s = time.monotonic() + _WAIT_S
    while not write(holder, was=None):
        if time.monotonic() > deadline_s:
            raise InputError(f"--sdl: another `tandem up` is using it; {_WAY_OUT}")
        time.sleep(_LOOK_S)
    try:
        with kept_up(renew):
            yield
    finally:
        with suppress(SdlError):  # it expires by itself
            write(None, was=holder)
