"""Trajectories on disk, for offline learning. docs/experiments.md describes the format."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from tandem_ric.core.arrays import Arrays, ratio
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.usage import Unknown
from tandem_ric.errors import InputError
from tandem_ric.folders import make_folder, new_numbered_folder
from tandem_ric.validation import describe

log = logging.getLogger(__name__)

_HEADER = "recording.json"
# A part is written at whichever comes first, which bounds what a killed process loses.
_PART_TICKS, _PART_BYTES = 600, 4 * 2**20
# A disk that falls further behind than this loses parts, rather than holding up the loop.
MOST_WAITING_PARTS = 64


class Header(BaseModel):
    """What the axes of a recording's arrays stand for."""

    format: Literal[1]
    node_id: str
    cells: tuple[int, ...]
    slices: tuple[str, ...]
    prbs: list[list[int]]
    tick_ms: int
    round_ticks: int
    signal_levels: int


def _step(controller: Controller) -> Arrays:
    """Return what was seen in the tick just reviewed, what was decided, and what it earned."""
    assert controller.latest, "a tick has passed"
    (usage, _, control), accumulator, objectives = (
        controller.latest,
        controller.kpis,
        controller.objectives,
    )
    indication, attainment = usage.indication, controller.attainment
    ended = accumulator.report if accumulator.has_ended_round else None
    reals = {
        "wanted_kbps": usage.where_known(usage.wanted_kbps, Unknown.WANTED),
        "offered_kbps": usage.where_known(usage.offered_kbps, Unknown.OFFERED),
        "served_kbps": usage.where_known(usage.served_kbps, Unknown.SERVED),
        "buffer_kbit": usage.where_known(usage.buffer_kbit, Unknown.BUFFER),
        "delay_ms": ratio(usage.waited_ms_kbit, usage.carried_kbit, empty=np.nan),
        "prbs_per_kbps": usage.where_known(usage.prbs_per_kbps, Unknown.CQI),
        "used_prbs": indication.used_prbs,
        "sla_threshold": objectives.threshold,
        "sla_target": objectives.probability,
        "sla_coverage": np.where(attainment.judged, attainment.coverage, np.nan),
        "score": ended.score if ended else np.full(len(indication.levels), np.nan),
    }
    counts = {
        "ue_count": indication.ue_count,
        "levels": indication.levels,
        "quota_prbs": control.quota_prbs,
        "scheduler": control.scheduler,
        "guard": accumulator.guard,
    }
    return {
        "tick": np.array(indication.tick),
        **{name: values.astype(np.float32, order="C") for name, values in reals.items()},
        **{name: values.astype(np.int32, order="C") for name, values in counts.items()},
    }


class Recorder:
    """Writes recordings under one folder, from a thread of its own.

    Attributes:
        lost_ticks: Those that were not written, since the disk failed or fell behind.
    """

    def __init__(self, root: Path) -> None:
        make_folder(root)
        self._root = root
        self._writer = ThreadPoolExecutor(1, "recorder")
        self._room = threading.Semaphore(MOST_WAITING_PARTS)
        self._losses: list[int] = []  # both threads append, which needs no lock
        self._open: set[Recording] = set()

    @property
    def lost_ticks(self) -> int:
        return sum(self._losses)

    def begin(self, controller: Controller) -> Recording:
        self._open.add(recording := Recording(self, controller))
        return recording

    def end(self, recording: Recording) -> None:
        self._open.discard(recording)
        recording.flush()

    def close(self) -> None:
        """End every recording, and wait for the disk."""
        for recording in list(self._open):
            self.end(recording)
        self._writer.shutdown()

    def save(self, recording: Recording, steps: list[Arrays]) -> None:
        if self._room.acquire(blocking=False):
            self._writer.submit(self._write, recording, steps)
        else:
            self._lose(steps, "the disk is too slow")

    def _lose(self, steps: list[Arrays], cause: object) -> None:
        self._losses.append(len(steps))
        log.error("%d ticks were not recorded: %s", len(steps), cause)

    def _write(self, recording: Recording, steps: list[Arrays]) -> None:
        try:
            recording.folder = recording.folder or self._new_folder(recording.header)
            part = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
            partial = recording.folder / f"{part['tick'][0]:013}.partial"
            partial.write_bytes(safetensors.numpy.save(part))
            partial.rename(partial.with_suffix(".safetensors"))
        except OSError as error:
            self._lose(steps, error)
        finally:
            self._room.release()

    def _new_folder(self, header: Header) -> Path:
        folder = new_numbered_folder(self._root, header.node_id)
        (folder / _HEADER).write_text(header.model_dump_json(), "utf-8")
        return folder


class Recording:
    """One node's run or connection. `folder` is None until its first part is written."""

    def __init__(self, recorder: Recorder, controller: Controller) -> None:
        self._recorder, self._controller, node = recorder, controller, controller.node
        self._steps: list[Arrays] = []
        self.folder: Path | None = None
        self.header = Header(
            format=1,
            node_id=node.node_id,
            cells=node.cell_numbers,
            slices=node.slice_names,
            prbs=node.prbs.tolist(),
            tick_ms=node.tick_ms,
            round_ticks=node.round_ticks,
            signal_levels=node.num_levels,
        )

    def after_tick(self) -> None:
        self._steps.append(step := _step(self._controller))
        step_bytes = sum(values.nbytes for values in step.values())
        if len(self._steps) >= min(_PART_TICKS, _PART_BYTES / step_bytes):
            self.flush()

    def flush(self) -> None:
        if self._steps:
            self._recorder.save(self, self._steps)
            self._steps = []


@contextmanager
def recorded(controller: Controller, root: Path | None) -> Iterator[Recording | None]:
    """Record one run if there is a `root`, and raise `InputError` if any of it was lost."""
    if root is None:
        yield None
        return
    with closing(Recorder(root)) as recorder:
        yield recorder.begin(controller)
    if recorder.lost_ticks:
        raise InputError(f"{recorder.lost_ticks} ticks could not be recorded in {root}")


def read_recording(folder: Path | str) -> tuple[Header, Arrays]:
    """Return a recording's header, and its arrays with ticks on the first axis."""
    folder = Path(folder)
    try:
        header = Header.model_validate_json((folder / _HEADER).read_bytes())
        parts = [safetensors.numpy.load_file(p) for p in sorted(folder.glob("*.safetensors"))]
    except ValidationError as error:
        raise InputError(f"{folder / _HEADER}: {describe(error)}") from error
    except (OSError, SafetensorError) as error:
        raise InputError(f"{folder} is not a whole recording: {error}") from error
    names = parts[0] if parts else ()
    return header, {name: np.concatenate([part[name] for part in parts]) for name in names}
