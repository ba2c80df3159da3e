"""Recordings: a node's trajectory on disk, for offline learning.

A recording is a folder with a JSON `Header` and safetensors files ("parts") of consecutive ticks.
docs/formats.md lists the arrays, with their shapes and units.
"""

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
# A part is written at whichever comes first. Design limits: a killed process loses at most a minute
# of default ticks, and a part takes little memory.
_PART_TICKS, _PART_BYTES = 600, 4 * 2**20
# Design limit: about 256 MiB of parts. Further ones are dropped, so that no tick waits for disk.
MAX_QUEUED_PARTS = 64


class Header(BaseModel):
    """A recording's format version and its node, which give the arrays' axes their meaning.

    Attributes:
        cells, slices: Cell ids and slice names, in the order of those axes.
        prbs: Each cell's downlink and uplink PRBs, shape (2, C).
    """

    format: Literal[1]
    node_id: str
    cells: tuple[int, ...]
    slices: tuple[str, ...]
    prbs: list[list[int]]
    tick_ms: int
    round_ticks: int
    signal_levels: int


def _tick_arrays(controller: Controller) -> Arrays:
    """Return the latest tick's measurements, control and results, by array name."""
    assert controller.latest, "a tick has passed"
    usage, _, control = controller.latest
    accumulator, objectives = controller.kpis, controller.objectives
    indication, attainment = usage.indication, controller.attainment
    ended = accumulator.report if accumulator.has_ended_round else None
    floats = {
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
    ints = {
        "ue_count": indication.ue_count,
        "levels": indication.levels,
        "quota_prbs": control.quota_prbs,
        "scheduler": control.scheduler,
        "guard": accumulator.guard,
    }
    return {
        "tick": np.array(indication.tick),
        **{name: values.astype(np.float32, order="C") for name, values in floats.items()},
        **{name: values.astype(np.int32, order="C") for name, values in ints.items()},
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
        self._queue_slots = threading.Semaphore(MAX_QUEUED_PARTS)
        self._lost: list[int] = []  # both threads append, which needs no lock
        self._open: set[Recording] = set()

    @property
    def lost_ticks(self) -> int:
        return sum(self._lost)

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
        if self._queue_slots.acquire(blocking=False):
            self._writer.submit(self._write, recording, steps)
        else:
            self._drop(steps, "the disk is too slow")

    def _drop(self, steps: list[Arrays], cause: object) -> None:
        self._lost.append(len(steps))
        log.error("%d ticks were not recorded: %s", len(steps), cause)

    def _write(self, recording: Recording, steps: list[Arrays]) -> None:
        try:
            recording.folder = recording.folder or self._new_folder(recording.header)
            part = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
            partial = recording.folder / f"{part['tick'][0]:013}.partial"
            partial.write_bytes(safetensors.numpy.save(part))
            partial.rename(partial.with_suffix(".safetensors"))
        except OSError as error:
            self._drop(steps, error)
        finally:
            self._queue_slots.release()

    def _new_folder(self, header: Header) -> Path:
        folder = new_numbered_folder(self._root, header.node_id)
        (folder / _HEADER).write_text(header.model_dump_json(), "utf-8")
        return folder


class Recording:
    """The recording of one run or E2 connection. `folder` is None until a part is written."""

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
        """Append the controller's latest tick."""
        self._steps.append(step := _tick_arrays(self._controller))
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
