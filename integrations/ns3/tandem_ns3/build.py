# SPDX-License-Identifier: Apache-2.0
"""Compile the C++ program against the system's ns-3."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tandem_ric.errors import InputError

_SOURCES = Path(__file__).parents[1] / "ran"
_BUILDS = Path(__file__).parents[3] / "build" / "ns3"
# The scheduler relies on details of this release, which is Debian 12's.
_RELEASE = "3.37"
_MODULES = "lte", "internet", "point-to-point", "spectrum", "propagation", "mobility", "network"
# Debian's pkg-config files for ns-3 are malformed, so the libraries are named here.
_FLAGS = "-std=c++20", "-O1", "-Wall", "-Wextra", *(f"-lns3-{m}" for m in (*_MODULES, "core"))


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "g++")


def why_unavailable() -> str | None:
    """Say what this machine lacks to build the program, if anything."""
    compiler = _compiler()
    if not shutil.which(compiler[0]):
        return f"the C++ compiler {compiler[0]} is not installed; on Debian: apt-get install g++"
    probe = (
        "#include <ns3/version-defines.h>\n"
        f"#if NS3_VERSION_MINOR != {_RELEASE.partition('.')[2]}\n#error\n#endif\n"
    )
    arguments = [*compiler, "-E", "-x", "c++", "-"]
    if subprocess.run(arguments, input=probe.encode(), capture_output=True).returncode:
        return f"ns-3 {_RELEASE} is not installed; on Debian 12: apt-get install libns3-dev"
    return None


@cache
def program() -> Path:
    """Return the program, built now if its sources have changed. It has a folder to itself."""
    if why := why_unavailable():
        raise InputError(why)
    digest = hashlib.sha256(repr((_compiler(), _FLAGS)).encode())
    for source in sorted(_SOURCES.iterdir()):
        digest.update(source.read_bytes())
    path = _BUILDS / digest.hexdigest()[:12] / "ran"
    if not path.exists():
        _compile(path)
    return path


def _compile(path: Path) -> None:
    print("Building the ns-3 program", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Built aside, so that another process never starts a part of it.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        built = Path(scratch, path.name)
        if subprocess.run([*_compiler(), _SOURCES / "main.cc", "-o", built, *_FLAGS]).returncode:
            raise InputError(f"the build failed; the program is written for ns-3 {_RELEASE}")
        built.replace(path)
