"""The user's cache folder, for what the demo generates or fetches once."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tandem_ric.errors import InputError
from tandem_ric.folders import make_folder


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """Return the cache's folder `name`. If there is none, `fill` writes its files first.

    The folder appears only once it is complete, so an interrupted run leaves nothing to reuse.
    """
    # From the XDG Base Directory Specification.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "tandem"
    folder = cache / name
    if not folder.is_dir():
        make_folder(cache)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            (new := Path(scratch) / name).mkdir()
            fill(new)
            try:
                new.rename(folder)
            except OSError:
                if not folder.is_dir():  # else another process was first
                    raise
    return folder


def run_program(command: Sequence[str], folder: Path, purpose: str) -> None:
    """Run a program in `folder`, or raise `InputError` if it is missing or fails."""
    name = command[0]
    if not shutil.which(name):
        raise InputError(f"the demo needs {name} to {purpose}, and it is not on PATH")
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise InputError(f"{name} could not {purpose}:\n{done.stderr.strip()}")
