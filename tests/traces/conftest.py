from collections.abc import Callable
from pathlib import Path

import pytest

from tandem_ric.traces import TraceSet, load_traces


@pytest.fixture
def load(tmp_path: Path) -> Callable[..., TraceSet]:
    """Write a text as log.csv, or texts by their paths, and read their folder."""

    def write_and_load(files: str | dict[str, str], **columns: str) -> TraceSet:
        for name, text in ({"log.csv": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return load_traces(tmp_path, columns)

    return write_and_load
