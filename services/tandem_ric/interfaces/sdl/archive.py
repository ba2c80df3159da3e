"""An SDL's persistent contents as a zip file: `format`, then one member per namespace and key."""

import zipfile
import zlib
from pathlib import Path
from urllib.parse import quote, unquote

from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl.base import Namespace, Sdl
from tandem_ric.interfaces.sdl.records import FORMAT

# Design limit: an import is held in memory.
MAX_UNPACKED_BYTES = 8 * 2**30
_PERSISTENT = (
    *(Namespace.POLICIES, Namespace.MODELS, Namespace.LEARNERS),
    *(Namespace.GNB_POLICIES, Namespace.GNB_MODELS),
)
# These only describe other keys, and running services write them even to an empty SDL.
_BOOKKEEPING = ("journal", "cursor/", "scenario/")

Contents = dict[Namespace, dict[str, bytes]]


def _persistent_contents(sdl: Sdl) -> Contents:
    """Return what is exported. Leases name running processes, so they are left out."""
    return {
        namespace: {k: v for k, v in sdl.get_all(namespace).items() if not k.startswith("lease/")}
        for namespace in _PERSISTENT
    }


def _is_empty(contents: Contents) -> bool:
    return all(key.startswith(_BOOKKEEPING) for values in contents.values() for key in values)


def export_to(path: Path, sdl: Sdl) -> int:
    """Write a new file, and return how many keys it holds."""
    contents = _persistent_contents(sdl)
    if _is_empty(contents):
        raise InputError(
            "there is no state here: the SDL holds no policy, model or learner; "
            "see --state-dir and --sdl"
        )
    try:
        with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("format", str(FORMAT))
            for namespace, values in contents.items():
                for key, value in values.items():
                    archive.writestr(f"{namespace}/{quote(key, safe='')}", value)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return sum(map(len, contents.values()))


def read_archive(path: Path) -> Contents:
    """Read a file that `export_to` wrote, or raise `InputError`."""
    contents: Contents = {namespace: {} for namespace in _PERSISTENT}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: unpacks to more than {MAX_UNPACKED_BYTES} bytes")
            if (found := int(archive.read("format"))) > FORMAT:
                raise InputError(
                    f"{path}: has format {found}, and this Tandem reads up to {FORMAT}"
                )
            for name in set(archive.namelist()) - {"format"}:
                namespace, _, key = name.partition("/")
                contents[Namespace(namespace)][unquote(key)] = archive.read(name)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, OSError, EOFError) as error:
        raise InputError(f"{path}: damaged, or not from `tandem state export`: {error}") from error
    if _is_empty(contents):
        raise InputError(f"{path}: holds no policy, model or learner")
    return contents


def import_into(sdl: Sdl, contents: Contents) -> int:
    """Write `contents`, overwriting nothing. An import that was cut short can be run again."""
    present = _persistent_contents(sdl)
    for namespace, values in present.items():
        for key, value in values.items():
            if contents[namespace].get(key) != value:
                raise InputError(
                    f"the SDL already holds {namespace} {key!r}; import into an empty one"
                )
    for namespace, values in contents.items():
        new = {key: value for key, value in values.items() if key not in present[namespace]}
        if new and not sdl.write(namespace, new, expect=dict.fromkeys(new), durable=True):
            raise InputError(f"{namespace} was written to meanwhile; stop the services first")
    return sum(map(len, contents.values()))
