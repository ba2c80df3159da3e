"""The shared data layer (SDL): the services' key-value store, on Redis or a SQLite file.

`base` defines the interface, which `redis` and `sqlite` implement. A new back end implements
`base.Sdl`, gets a URL scheme in `open_sdl`, and joins tests/interfaces/test_sdl.py.

A new kind of stored value is a `records.Record`, in its service's `storage` package. If it needs a
new `base.Namespace` that must survive `tandem state export`, list that in `archive` too.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl.base import EvictionError, Namespace, Sdl, SdlError

__all__ = ["Namespace", "Sdl", "SdlError", "command_sdl", "open_sdl", "sqlite_path"]


def sqlite_path(url: str | None, state_dir: Path) -> Path | None:
    """Return the SQLite file that these settings name, or None if they name Redis."""
    if not url:
        return state_dir / "sdl.sqlite"
    return Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite:///") else None


@contextmanager
def command_sdl(url: str | None, state_dir: Path, *, for_export: bool = False) -> Iterator[Sdl]:
    """Open the store for a command, which unlike a service gives up if it does not answer."""
    with closing(open_sdl(url, state_dir, for_export=for_export)) as sdl:
        try:
            yield sdl
        except SdlError as error:
            raise InputError(f"--sdl: {error}") from None


def open_sdl(url: str | None, state_dir: Path, *, for_export: bool = False) -> Sdl:
    """Open the store at `url`, or the SQLite file in `state_dir` if there is no URL.

    A Redis that may evict persistent keys is refused, unless it is opened `for_export`.
    """
    if path := sqlite_path(url, state_dir):
        from tandem_ric.interfaces.sdl.sqlite import SqliteSdl

        return SqliteSdl(path)
    from tandem_ric.interfaces.sdl.redis import SCHEMES, RedisSdl

    # The URL may hold a password, so no message repeats it.
    try:
        is_redis = url and urlsplit(url).scheme in SCHEMES
        sdl = RedisSdl(url, for_export=for_export) if url and is_redis else None
    except ValueError, TypeError:
        raise InputError("--sdl: the Redis URL has a malformed host, port or option") from None
    if not sdl:
        starts = ", ".join(f"{scheme}://" for scheme in SCHEMES)
        raise InputError(f"--sdl must start with {starts} or sqlite:///")
    try:
        sdl.check_eviction()
    except EvictionError as error:
        sdl.close()
        raise InputError(f"--sdl: {error}") from None
    except SdlError:
        pass  # it may start later, and is checked then
    return sdl
