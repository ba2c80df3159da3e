"""The scenario file's schema and reader. docs/scenarios.md describes each key."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_serializer,
    model_validator,
)

from tandem_ric import validation
from tandem_ric.core import topology
from tandem_ric.core.radio.applications import APPLICATIONS, CLOSED_LOOP, Application
from tandem_ric.core.radio.carrier import DEFAULT_SPECIAL_SLOT, Carrier, CqiTable
from tandem_ric.core.sla.statements import DEFAULT_PRIORITY, Metric, Scope, Sla
from tandem_ric.errors import InputError
from tandem_ric.plugins import resolve
from tandem_ric.scenario.node_profiles import FULL, NODE_PROFILES
from tandem_ric.validation import Hex6, Mcc, Mnc, Sst, Threshold, check_choice, describe, suggestion

BUILT_IN = ("default", "five-slices", "bursty", "mobility")
# Design limit: far beyond any overload worth studying.
MAX_LOAD = 100.0

_CARRIER_KEYS = {field.name for field in fields(Carrier)}
_PRB_KEYS = {"dl_prbs", "ul_prbs"}
_carrier = lru_cache(Carrier)  # thousands of cells may have the same one

Load = Annotated[float, Field(gt=0, le=MAX_LOAD)]
Prbs = Annotated[int, Field(ge=1, le=topology.MAX_PRBS)]
Seconds = Annotated[float, Field(gt=0, le=1e9)]
UeCount = Annotated[int, Field(ge=0, le=topology.MAX_UES)]


class TomlTable(BaseModel):
    """A table of the file. Unknown keys, values of another type, inf and nan are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def _refuse_repeats(what: str, values: Iterable[object]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{what} {value!r} appears {count} times")


class SlaSpec(TomlTable):
    """`[[slices.slas]]`: a rate or delay to meet in a share `probability` of windows, per cell."""

    min_rate_kbps: Threshold | None = None
    max_delay_ms: Threshold | None = None
    direction: Literal["downlink", "uplink"] = "downlink"
    probability: validation.Probability = validation.DEFAULT_PROBABILITY
    window_ms: validation.WindowMs = validation.DEFAULT_WINDOW_MS
    priority: validation.Priority = DEFAULT_PRIORITY

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.min_rate_kbps is None) == (self.max_delay_ms is None):
            raise ValueError("give either min_rate_kbps or max_delay_ms")
        return self

    def to_core(self, scope: Scope, rate_scale: float = 1.0) -> Sla:
        """Return this SLA on `scope`, with any guaranteed rate multiplied by `rate_scale`."""
        direction = topology.Direction[self.direction.upper()]
        metric = Metric.THROUGHPUT if self.min_rate_kbps else Metric.DELAY
        threshold = rate_scale * (self.min_rate_kbps or 0) + (self.max_delay_ms or 0)
        terms = threshold, self.probability, self.window_ms, self.priority
        return Sla(scope, direction, metric, *terms)


class SliceSpec(TomlTable):
    """`[[slices]]`: a network slice, whose S-NSSAI is `sst` and `sd` (3GPP TS 23.003, 28.4.2).

    Attributes:
        application: Its UEs' application model: a built-in name, or `module:object`.
        ues: How many UEs it has in each cell.
        backlogged: Whether its UEs always have downlink data (full buffer).
        traffic: Whether its applications react to the network, or send the logged rates.
        activity: The share of their traces' sessions that closed-loop users have, before any load.
        attached_s, detached_s: The mean times for which a UE stays, and is then away.
        dwell_s: The mean time between a UE's handovers.
    """

    name: str = Field(min_length=1, max_length=64)
    sst: Sst
    sd: Hex6 | None = None
    application: str
    ues: UeCount
    backlogged: bool = False
    slas: list[SlaSpec] = []
    traffic: Literal["replay", "closed-loop"] = "replay"
    activity: float = Field(1, gt=0, le=1)
    attached_s: Seconds | None = None
    detached_s: Seconds | None = None
    dwell_s: Seconds | None = None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.traffic == "closed-loop":
            if ":" in self.application:
                raise ValueError(f"closed-loop traffic is for {', '.join(CLOSED_LOOP)}")
            if self.backlogged and self.application != "download":
                raise ValueError("of closed-loop applications, only download can be backlogged")
        if self.activity != 1 and (self.backlogged or not self.has_sessions):
            raise ValueError("activity needs closed-loop video, calls or downloads with sessions")
        if (self.attached_s is None) != (self.detached_s is None):
            raise ValueError("give both attached_s and detached_s, or neither")
        return self

    @property
    def has_sessions(self) -> bool:
        """Whether its traffic is closed-loop, with an application that reacts."""
        application = CLOSED_LOOP.get(self.application)
        return self.traffic == "closed-loop" and bool(application and application.source)

    @model_validator(mode="after")
    def _slas_differ(self) -> Self:
        kinds = (f"{s.direction} {'delay' if s.max_delay_ms else 'throughput'}" for s in self.slas)
        _refuse_repeats("the SLA on", kinds)
        return self


class CellSpec(TomlTable):
    """`[[cells]]`: `count` identical cells, numbered from `id`.

    Attributes:
        bandwidth_mhz: With the keys after it, an NR `Carrier`, in place of the numbers of PRBs.
        ues: By slice name, UE counts that replace the slices' own.
        load, seed: Replace the scenario's load and the run's seed.
        cluster: UEs hand over only between cells that have the same one.
    """

    id: int | None = Field(None, ge=0)
    count: int = Field(1, ge=1, le=topology.MAX_CELLS)
    dl_prbs: Prbs = 100
    ul_prbs: Prbs = 100
    ues: dict[str, UeCount] = {}
    load: Load | None = None
    seed: int | None = Field(None, ge=0)
    bandwidth_mhz: int | None = None
    scs_khz: int | None = None
    tdd_pattern: str | None = None
    special_slot: list[int] = list(DEFAULT_SPECIAL_SLOT)
    dl_layers: int = 1
    ul_layers: int = 1
    cqi_table: CqiTable = "64qam"
    cluster: int = 0

    @property
    def carrier(self) -> Carrier | None:
        if self.bandwidth_mhz is None:
            return None
        # As most networks are: FDD bands at 15 kHz, which ends at 50 MHz, and TDD bands at 30 kHz.
        usual_khz = 30 if self.tdd_pattern or self.bandwidth_mhz > 50 else 15
        return _carrier(
            bandwidth_mhz=self.bandwidth_mhz,
            scs_khz=usual_khz if self.scs_khz is None else self.scs_khz,
            tdd_pattern=self.tdd_pattern,
            special_slot=tuple(self.special_slot),
            dl_layers=self.dl_layers,
            ul_layers=self.ul_layers,
            cqi_table=self.cqi_table,
        )

    @property
    def prbs(self) -> tuple[int, int]:
        """The downlink's and the uplink's."""
        return (self.carrier.num_prbs,) * 2 if self.carrier else (self.dl_prbs, self.ul_prbs)

    @model_validator(mode="after")
    def _has_one_capacity(self) -> Self:
        if self.carrier and (given := self.model_fields_set & _PRB_KEYS):
            raise ValueError(f"give either bandwidth_mhz or {min(given)}")
        if not self.carrier and (given := self.model_fields_set & _CARRIER_KEYS):
            raise ValueError(f"{min(given)} needs bandwidth_mhz")
        if tuple(self.special_slot) != DEFAULT_SPECIAL_SLOT and "S" not in (self.tdd_pattern or ""):
            raise ValueError("special_slot needs a tdd_pattern with an S")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Callable[[Self], dict[str, object]]) -> dict[str, object]:
        unused = _PRB_KEYS if self.bandwidth_mhz else _CARRIER_KEYS
        return {key: value for key, value in dump(self).items() if key not in unused}


class Scenario(TomlTable):
    """A scenario file: one E2 node, whose id is `name`.

    Defaults and bounds that name no source are chosen.

    Attributes:
        tick_ms: The period of indications and controls.
        round_ticks: The ticks for which one congestion signal holds.
        signal_levels: The number Q of congestion signal levels.
        buffer_kbytes: The size of each UE's queue in each direction.
        load: Mean PRB demand over capacity. With None, traces are replayed unscaled.
        load_scales: Whether `load` scales the traffic or the SLAs' guaranteed rates.
        load_swing, load_period_s: Trace traffic is multiplied by 1 − swing · cos(2π·t / period).
    """

    name: str = Field(pattern=topology.NODE_ID_PATTERN)
    mcc: Mcc = "001"  # 001-01 is the PLMN of test networks
    mnc: Mnc = "01"
    tac: Hex6 = "000001"
    rat: topology.Rat = "nr"
    tick_ms: int = Field(100, ge=10, le=1000)  # O-RAN's near-RT loop takes 10 ms to 1 s
    round_ticks: int = Field(10, ge=1, le=topology.MAX_ROUND_TICKS)  # 1 s: a non-RT loop
    signal_levels: int = Field(5, ge=2, le=topology.MAX_LEVELS)
    buffer_kbytes: float = Field(185, gt=0, le=1e9)  # the largest buffers in the COMMAG logs
    load: Load | None = None
    load_scales: Literal["traffic", "guarantees"] = "traffic"
    load_swing: float = Field(0, ge=0, le=1)
    load_period_s: float = Field(600, ge=1)
    slices: list[SliceSpec] = Field(min_length=1, max_length=topology.MAX_SLICES)
    cells: list[CellSpec] = Field([CellSpec()], min_length=1)
    # Not a key of the file, so that one scenario runs on any node, and the flag alone chooses.
    _node_profile: str = PrivateAttr(FULL)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [s.name for s in self.slices]
        self.applications()
        _refuse_repeats("slice name", names)
        plmn = topology.Plmn(self.mcc, self.mnc)
        slice_ids = (topology.SliceId(plmn, s.sst, s.sd) for s in self.slices)
        _refuse_repeats("slice (sst, sd)", ((id_.sst, id_.sd) for id_ in slice_ids))
        if sum(cell.count for cell in self.cells) > topology.MAX_CELLS:
            raise ValueError(f"cells: a node has at most {topology.MAX_CELLS} cells")
        _refuse_repeats("cell id", self.cell_numbers())
        if self.rat == "lte" and any(cell.carrier for cell in self.cells):
            raise ValueError("cells.bandwidth_mhz is for NR; on LTE, give dl_prbs and ul_prbs")
        if max(self.cell_numbers()) >> (bits := validation.CELL_ID_BITS[self.rat]):
            raise ValueError(f"cells.id: an {self.rat.upper()} cell id has {bits} bits")
        for name in (name for cell in self.cells for name in cell.ues if name not in names):
            raise ValueError(f"cells.ues: there is no slice {name!r}{suggestion(name, names)}")
        num_ues = sum(cell.count * sum(self.ue_count(cell)) for cell in self.cells)
        if not 0 < num_ues <= topology.MAX_UES:
            raise ValueError(f"a node has 1 to {topology.MAX_UES} UEs, not {num_ues}")
        has_guarantee = any(sla.min_rate_kbps for s in self.slices for sla in s.slas)
        if self.load_scales == "guarantees" and not has_guarantee:
            raise ValueError("load_scales: no slice has an SLA with min_rate_kbps to scale")
        return self

    def applications(self) -> list[Application]:
        """Return each slice's application model, or raise `InputError`."""
        return [
            resolve(
                f"slices[{index}].application",
                spec.application,
                CLOSED_LOOP if spec.has_sessions else APPLICATIONS,
            )
            for index, spec in enumerate(self.slices)
        ]

    def closed_loop_slices(self) -> tuple[int, ...]:
        """Return the indices of the slices whose applications react to the network."""
        return tuple(s for s, spec in enumerate(self.slices) if spec.has_sessions)

    @property
    def has_mobility(self) -> bool:
        """Whether any UEs come and go, or hand over."""
        return any(spec.attached_s or spec.dwell_s for spec in self.slices)

    def cell_numbers(self) -> list[int]:
        """Return each cell's NR or E-UTRAN cell identity, in order."""
        numbers: list[int] = []
        for cell in self.cells:
            first = cell.id if cell.id is not None else (numbers[-1] + 1 if numbers else 1)
            numbers.extend(range(first, first + cell.count))
        return numbers

    def each_cell(self) -> list[CellSpec]:
        """Return one `CellSpec` per cell, each repeated `count` times."""
        return [cell for cell in self.cells for _ in range(cell.count)]

    def cell_seeds(self, seed: int) -> list[tuple[int, int]]:
        """Return the entropy of each cell's random numbers in a run with this seed."""
        cells = enumerate(self.each_cell())
        return [(seed, index) if cell.seed is None else (cell.seed, 0) for index, cell in cells]

    def ue_count(self, cell: CellSpec) -> list[int]:
        """Return the number of UEs of each slice in `cell`."""
        return [cell.ues.get(s.name, s.ues) for s in self.slices]

    def with_buffer_for_carriers(self) -> Self:
        """Raise the default buffer to one tick at the fastest carrier's peak rate.

        Queues are cut to size only between ticks, so a smaller one would show delays that it
        could not hold.
        """
        carriers = filter(None, (cell.carrier for cell in self.cells))
        peak_kbps = max((c.num_prbs * float(c.kbps_per_prb.max()) for c in carriers), default=0)
        kbytes = max(self.buffer_kbytes, round(peak_kbps * self.tick_ms / 8000))
        is_given = "buffer_kbytes" in self.model_fields_set
        return self if is_given else self.model_copy(update={"buffer_kbytes": float(kbytes)})

    @property
    def node_profile(self) -> str:
        """A name in `NODE_PROFILES`, as set by `with_profile`."""
        return self._node_profile

    def with_profile(self, name: str) -> Self:
        """Return this scenario on a node of the profile `name`, or raise `InputError`."""
        check_choice("--node-profile", name, NODE_PROFILES)
        scenario = self.model_copy()
        scenario._node_profile = name
        return scenario

    def at_load(self, load: float | None) -> Self:
        """Return this scenario with every cell at `load`, or as it is if that is None."""
        if load is None:
            return self
        if not 0 < load <= MAX_LOAD:
            raise InputError(f"--load must be above 0 and at most {MAX_LOAD:g}, not {load:g}")
        cells = [cell.model_copy(update={"load": None}) for cell in self.cells]
        return self.model_copy(update={"load": load, "cells": cells})


def _unknown_key_hint(key: str) -> str:
    if key == "node_profile":
        return "; choose it with --node-profile"
    if key in Scenario.model_fields:
        return "; top-level keys go above the first [[table]]"
    tables = (Scenario, SliceSpec, CellSpec, SlaSpec)
    known = {name for table in tables for name in table.model_fields} - {key}
    # A key that lacks only its unit is closer than any other spelling.
    if with_unit := [name for name in known if name.rpartition("_")[0] == key]:
        return f"; did you mean {min(with_unit)!r}?"
    return suggestion(key, known)


def load_scenario(name_or_path: str) -> Scenario:
    """Read a built-in scenario or a TOML file. `name` defaults to the file's stem."""
    built_in = resources.files(__package__) / "builtin" / f"{name_or_path}.toml"
    source = built_in if name_or_path in BUILT_IN else Path(name_or_path)
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", Path(name_or_path).stem).strip("-_.")[:64] or "node"
    try:
        return Scenario.model_validate(
            {"name": name} | tomllib.loads(source.read_text("utf-8-sig"))
        ).with_buffer_for_carriers()
    except FileNotFoundError:
        known = ", ".join(BUILT_IN)
        hint = suggestion(name_or_path, BUILT_IN)
        cause = f"no such file, and not a built-in scenario ({known}){hint}"
    except ValidationError as error:
        cause = describe(error, _unknown_key_hint)
    except InputError as error:
        cause = str(error)
    except UnicodeDecodeError:
        cause = "the file is not UTF-8 text, which TOML requires"
    except (ValueError, RecursionError) as error:
        cause = f"not valid TOML: {error}"
    except OSError as error:
        cause = str(error.strerror)
    raise InputError(f"{name_or_path}: {cause}")
