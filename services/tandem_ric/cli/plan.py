"""The settings of one `tandem up`, and the command lines that they give its services."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tandem_ric.cli import choices
from tandem_ric.cli.processes import Child
from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.addresses import authority, listen, reachable
from tandem_ric.interfaces.security import Security
from tandem_ric.scenario.spec import load_scenario

SERVICES = ("rapp", "xapp", "emulator")


@dataclass(frozen=True)
class Plan:
    """A run. `flags` has each service's own options, None where the default is wanted."""

    scenario: str
    flags: Mapping[str, Mapping[str, Any]]
    sdl: str | None
    state_dir: Path
    host: str
    port: int

    def address(self, offset: int) -> str:
        return authority(reachable(self.host), self.port + offset)

    def check(self, security: Security) -> None:
        """Find bad input before anything is started or stored."""
        rapp, xapp, emulator = (self.flags[name] for name in SERVICES)
        choices.learner_named(rapp["signals"])
        choices.slicer_named(xapp["slicer"])
        choices.oracle_named(xapp["oracle"])
        choices.speed_of(emulator["speed"])
        choices.duration_of(emulator["duration"])
        load_scenario(self.scenario).at_load(emulator["load"])
        security.check_listening(self.host)
        for offset in range(4):
            try:
                listen(self.host, self.port + offset).close()
            except InputError as error:
                raise InputError(f"{error}; --port moves all four ports") from None

    def start(
        self, name: str, urls: Mapping[str, str], more: Mapping[str, Any], fds: Sequence[int]
    ) -> Child:
        wiring: dict[str, dict[str, Any]] = {
            "rapp": {"a1": urls["xapp"], "state-dir": self.state_dir},
            "xapp": {"e2-port": self.port + 3, "state-dir": self.state_dir},
            "emulator": {"a1": urls["xapp"], "e2": self.address(3)},
        }
        common = {"host": self.host, "port": self.port + SERVICES.index(name)}
        flags = {**common, **wiring[name], **self.flags[name], **more}
        arguments = [
            f"--{flag}={value}"
            for flag, values in flags.items()
            for value in (values if isinstance(values, list) else [values])
            if value is not None
        ]
        # The SDL's URL may hold a password, which a command line would show to every user.
        environment = {"TANDEM_SDL": self.sdl or "", "TANDEM_SCENARIO": self.scenario}
        environment["TANDEM_LOG_LEVEL"] = os.environ.get("TANDEM_LOG_LEVEL", "warning")
        return Child(name, arguments, environment | {"TANDEM_PUBLIC_URL": ""}, fds)
