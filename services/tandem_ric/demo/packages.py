"""The players' scripts, from their npm packages."""

import base64
import hashlib
import tarfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tandem_ric.demo.cache import cached_folder, run_program
from tandem_ric.errors import InputError


class Package(NamedTuple):
    """One version of an npm package.

    Attributes:
        script: The path of the player's build in it.
        integrity: The hash of its tarball, from `npm view NAME@VERSION dist.integrity`.
    """

    name: str
    version: str
    script: str
    integrity: str


PACKAGES = (
    Package(
        "dashjs",
        "5.3.0",
        "dist/modern/umd/dash.all.min.js",
        "sha512-2Pe1gl4kUX30RkjmGVywT8Frje0a5reGqmqXDqsD/YC/3EkfN1XFuDoBg1p4gnfaHIDcL2KwD/4iqpCKz8tuwA==",
    ),
    Package(
        "shaka-player",
        "5.3.8",
        "dist/shaka-player.compiled-es2021.js",
        "sha512-P+6ypXX+xNJYLEB4JdZuivqnqwxkTqZ4y+LM5UoUr9Yam1t/P9OC0/aMA0o3xWwNFLXbu6Y0NkDbbs/+Tb3I2w==",
    ),
)
_SCRIPT = "player.js"


def player_script(package: Package) -> Path:
    """Return the package's script, which the user's npm fetches if it is not in the cache."""
    return cached_folder(f"{package.name}-{package.version}", partial(_fetch, package)) / _SCRIPT


def _fetch(package: Package, folder: Path) -> None:
    spec = f"{package.name}@{package.version}"
    # Unlike `npm install`, this fetches no dependencies, which the builds already contain.
    command = "npm", "pack", spec, "--ignore-scripts", "--loglevel=error", "--pack-destination=."
    run_program(command, folder, f"fetch {spec}")
    (tarball,) = folder.glob("*.tgz")
    digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
    if f"sha512-{digest}" != package.integrity:
        raise InputError(f"npm's {spec} does not have the pinned hash, so it is not used")
    with tarfile.open(tarball) as archive:
        script = archive.extractfile(f"package/{package.script}")
        assert script, "the hash fixes what the tarball holds"
        (folder / _SCRIPT).write_bytes(script.read())
    tarball.unlink()
