"""`tandem train`: validation of its arguments, checkpoints, and the final evaluation."""

import hashlib
import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch

from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import PriorityRule, Slicer
from tandem_ric.errors import InputError
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.scenarios import random_scenario, split_by_file, why_no_slas, with_cells
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.trainer import Trainer
from tandem_ric.lab.slicing.training.utilities import UTILITIES, Utility, alpha_fair, check_utility
from tandem_ric.models import shipped_model
from tandem_ric.plugins import resolve
from tandem_ric.scenario.digest import digest, plugin_digest, scenario_digest, traces_digest
from tandem_ric.scenario.node_profiles import FULL, NODE_PROFILES
from tandem_ric.scenario.spec import BUILT_IN, Scenario, load_scenario
from tandem_ric.scenario.unsupported import Json, unsupported_slas
from tandem_ric.scenario.world import count_supported_slas, describe_node
from tandem_ric.traces import TraceSet
from tandem_ric.validation import check_choice

_CHECKPOINT_EPISODES = 20  # chosen: an interrupt loses 1% of a default run at most
_HELD_OUT_EVERY = 4  # chosen: a quarter of the files are the test set
_MAX_WINDOW_TICKS = 1000  # a design limit: a rollout is held in memory, and lasts a whole window
# Chosen so that the longest window ends, and the evaluation takes seconds.
_TEST_RUNS, _TEST_CELLS, _TEST_TICKS = 12, 2, 1000


@dataclass(frozen=True)
class Request:
    """The arguments of `tandem train`, but for where the model goes."""

    scenario: str | None
    traces: Path | None
    episodes: int
    seed: int
    start: str | None
    utilities: Sequence[str]
    columns: Sequence[str] = ()
    node_profile: str = FULL

    @property
    def command(self) -> str:
        words = ["tandem", "train", *([self.scenario] if self.scenario else [])]
        options: dict[str, Sequence[object]] = {
            "--traces": [self.traces],
            "--column": self.columns,
            "--node-profile": [self.node_profile] * (self.node_profile != FULL),
            "--from": [self.start],
            "--utility": self.utilities,
        }
        for name, values in options.items():
            words += [word for value in values if value for word in (name, str(value))]
        return shlex.join([*words, "--episodes", str(self.episodes), "--seed", str(self.seed)])

    @property
    def names_a_file(self) -> bool:
        return bool(
            self.scenario not in (None, *BUILT_IN)
            or self.traces
            or self.start not in (None, "shipped")
            or any(":" in word for word in self.utilities)
        )


def _utility(name: str) -> Utility:
    if match := re.fullmatch(r"alpha-fair-(\d+(?:\.\d+)?)", name):
        utility = alpha_fair(float(match[1]))
    else:
        utility = resolve("--utility", name, UTILITIES)
    check_utility(name, utility)
    return utility


def _scenario(name: str, node_profile: str) -> Scenario:
    scenario = load_scenario(name).with_profile(node_profile)
    if not count_supported_slas(scenario):
        raise InputError(f"{name}: {why_no_slas(scenario)}, so there is nothing to learn")
    windows_ms = [sla.window_ms for spec in scenario.slices for sla in spec.slas]
    if max(windows_ms) > _MAX_WINDOW_TICKS * scenario.tick_ms:
        raise InputError(f"{name}: training takes SLA windows of at most {_MAX_WINDOW_TICKS} ticks")
    return scenario


def _config(request: Request) -> TrainingConfig:
    check_choice("--node-profile", profile := request.node_profile, NODE_PROFILES)
    scenario = _scenario(request.scenario, profile) if request.scenario else None
    chosen: dict[str, Utility] = {}
    for word in request.utilities:
        slice_name, _, name = word.rpartition("=")
        if slice_name in chosen:
            raise InputError(f"--utility {word}: {slice_name or 'every slice'} already has one")
        if slice_name:
            if scenario is None:
                raise InputError(f"--utility {word}: naming a slice takes a SCENARIO")
            check_choice("--utility slice", slice_name, [spec.name for spec in scenario.slices])
        chosen[slice_name] = _utility(name)
    return TrainingConfig(scenario, chosen.pop("", UTILITIES["probability"]), chosen, profile)


def _read_model(name: str) -> Model:
    try:
        return Model.from_bytes(shipped_model() if name == "shipped" else Path(name).read_bytes())
    except OSError as error:
        raise InputError(f"--from {name}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"--from {name}: {error}") from error


def _weights_digest(model: Model) -> str:
    arrays = (model.feature_range, *(array for layer in model.layers for array in layer))
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def _write(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that an interrupt leaves the old one whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


class TrainingJob:
    """A training run. Making one checks the request, and loads any checkpoint of its inputs."""

    def __init__(self, request: Request, traces: TraceSet, out: Path) -> None:
        if out.suffix != ".safetensors" or out.is_dir():
            raise InputError(f"--out {out}: expected the name of a .safetensors file")
        if not out.parent.is_dir():
            raise InputError(f"--out {out}: there is no folder {out.parent}")
        self._request, self._out, self._source = request, out, traces.source
        self.checkpoint = out.with_suffix(".checkpoint")
        self._traces, self._held_out = split_by_file(traces.traces, _HELD_OUT_EVERY)
        self._config = _config(request)
        self._start = _read_model(request.start) if request.start else None
        self.trainer = Trainer(self._config, self._traces, request.seed, self._start)
        self._inputs = self._digest_inputs()
        if self.checkpoint.exists():
            self._resume()

    def unsupported_slas(self) -> list[Json]:
        """Return the scenario's SLAs that are left out, since its node cannot take them."""
        scenario = self._config.scenario
        return unsupported_slas(scenario, describe_node(scenario)) if scenario else []

    def run(self, report: Callable[[float], None]) -> Model:
        """Train, reporting the critic's loss after each episode; then evaluate and save."""
        trainer, episodes = self.trainer, self._request.episodes
        while trainer.episodes < episodes:
            loss = trainer.train_episode(progress=trainer.episodes / episodes)
            if trainer.episodes % _CHECKPOINT_EPISODES == 1 or trainer.episodes == episodes:
                self._save()
            report(loss)
        model = trainer.learner.policy.export(provenance=self._provenance())
        model.metadata["evaluation"] = self._evaluation(model)
        _write(self._out, model.to_bytes())
        self.checkpoint.unlink()
        return model

    def _digest_inputs(self) -> dict[str, str]:
        """Return a digest of what each argument stands for, whatever its files are called."""
        request, scenario = self._request, self._config.scenario
        utilities = (word.rpartition("=") for word in request.utilities)
        return {
            "the scenario": digest(scenario and scenario_digest(scenario.with_profile(FULL))),
            "the traces": digest(*map(traces_digest, (self._traces, self._held_out))),
            "--node-profile": digest(request.node_profile),
            "--from": digest(self._start and _weights_digest(self._start)),
            "--utility": digest({whose: plugin_digest(name) for whose, _, name in utilities}),
            "--episodes": digest(request.episodes),
            "--seed": digest(request.seed),
        }

    def _save(self) -> None:
        metadata = {
            "command": self._request.command,
            "inputs": json.dumps(self._inputs),
            "episodes": str(self.trainer.episodes),
        }
        _write(self.checkpoint, safetensors.torch.save(self.trainer.learner.state_dict(), metadata))

    def _resume(self) -> None:
        remedy = "delete it, or choose another --out"
        try:
            with safetensors.safe_open(self.checkpoint, "pt") as saved:
                metadata = saved.metadata()
            if cause := self._mismatch(metadata):
                raise InputError(
                    f"{self.checkpoint} is of `{metadata['command']}`{cause}; {remedy}"
                )
            self.trainer.learner.load_state_dict(safetensors.torch.load_file(self.checkpoint))
            self.trainer.episodes = int(metadata["episodes"])
        except (
            safetensors.SafetensorError,
            OSError,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
        ) as error:
            raise InputError(f"{self.checkpoint} is not a usable checkpoint; {remedy}") from error

    def _mismatch(self, metadata: dict[str, str]) -> str | None:
        """Say why a checkpoint with this metadata is not of this job's inputs, if it is not."""
        if "inputs" in metadata:
            # A checkpoint that names no profile is from before there was a choice.
            stored = {"--node-profile": digest(FULL)} | json.loads(metadata["inputs"])
            changed = [name for name, now in self._inputs.items() if stored[name] != now]
            return f", and {' and '.join(changed)} changed since" if changed else None
        if metadata["command"] != self._request.command:
            return ", which is another command"
        return ", and does not record what its files held" if self._request.names_a_file else None

    def _provenance(self) -> dict[str, Any]:
        return {
            "command": self._request.command,
            "node_profile": self._request.node_profile,
            "traces": self._source,
            "traces_trained_on": len(self._traces),
            "parent_sha256": self._start and hashlib.sha256(self._start.to_bytes()).hexdigest(),
            "versions": {name: version(name) for name in ("tandem-ric", "torch", "numpy")},
        }

    def _evaluation(self, model: Model) -> dict[str, Any]:
        rng = np.random.default_rng(self._request.seed + 1)
        tests = []
        for seed in range(_TEST_RUNS):
            scenario = self._config.scenario or random_scenario(rng)
            scenario = scenario.with_profile(self._request.node_profile)
            traces = self._held_out or self._traces
            tests.append(Experiment(with_cells(scenario, _TEST_CELLS), traces, seed, _TEST_TICKS))
        slicers: dict[str, Slicer] = {"model": Duac(model), "priority_rule": PriorityRule()}
        return {
            "runs": _TEST_RUNS,
            "held_out_traces": len(self._held_out),
            "mean_shortfall": {
                name: round(
                    sum(evaluate_slicer(t, slicer).shortfall for t in tests) / _TEST_RUNS, 4
                )
                for name, slicer in slicers.items()
            },
        }
