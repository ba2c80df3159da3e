"""Digests of a run's inputs, which show whether stored state came from the same inputs.

A digest covers a file's parsed content, and not its name, comments or layout.
"""

import hashlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from tandem_ric.scenario.node_profiles import FULL
from tandem_ric.scenario.spec import Scenario
from tandem_ric.traces import Trace


def digest(*values: object) -> str:
    """Return 16 hex digits of the SHA-256 of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def plugin_digest(name: str) -> str:
    """Digest a name that was resolved, and for `module:object` the module's source too."""
    module, colon, _ = name.partition(":")
    file = getattr(sys.modules.get(module), "__file__", None) if colon else None
    source = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return digest(name, hashlib.sha256(source).hexdigest())


def scenario_digest(scenario: Scenario) -> str:
    """Digest a scenario's settings, node profile, and the source of its application plug-ins."""
    # Without defaults, a key that a later release adds leaves the digest as it was.
    settings = scenario.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    if scenario.node_profile != FULL:
        settings["node_profile"] = scenario.node_profile
    return digest(settings, [plugin_digest(spec.application) for spec in scenario.slices])


def traces_digest(traces: Iterable[Trace]) -> str:
    """Digest the traces' samples and labels, in order, without their names."""

    def described(trace: Trace) -> tuple[object, ...]:
        samples = hashlib.sha256(trace.kbps.tobytes() + trace.cqi.tobytes()).hexdigest()
        return trace.application, trace.slice_name, trace.step_ms, samples

    return digest(*map(described, traces))
