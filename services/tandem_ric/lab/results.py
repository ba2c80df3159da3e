"""Results kept on disk piece by piece, so that a long experiment resumes where it stopped."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any


def versioned_folder(folder: Path) -> Path:
    """Return where results are kept, so that an upgrade does not resume from older ones."""
    return folder / version("tandem-ric")


def cached_json(path: Path, compute: Callable[[], Any]) -> Any:
    """Return the JSON at `path`, computing and saving it first if it is not there."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(compute()))
        partial.replace(path)
    return json.loads(path.read_text())
