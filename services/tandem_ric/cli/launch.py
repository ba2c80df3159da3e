"""The settings of one `tandem up`, and the command lines that they give its services."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tandem_ric.cli import choices
from tandem_ric.cli.processes import ChildProcess
from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.addresses import authority, listen, reachable
from tandem_ric.interfaces.security import Security

# Their HTTP ports follow `--port` in this order, and the xApp's E2 port comes next.
SERVICES = ("rapp", "xapp", "emulator")
E2_PORT_OFFSET = len(SERVICES)


@dataclass(frozen=True)
class LaunchConfig:
    """The settings of a run. `flags` has each service's options, with None for a default."""

    scenario: str
    flags: Mapping[str, Mapping[str, Any]]
    sdl: str | None
    state_dir: Path
    host: str
    port: int

    def address(self, offset: int) -> str:
        """Return the local host:port of the port that is `offset` above `--port`."""
        return authority(reachable(self.host), self.port + offset)

    def check(self, security: Security) -> None:
        """Find bad input before anything is started or stored."""
        rapp, xapp = self.flags["rapp"], self.flags["xapp"]
        choices.learner_named(rapp["signals"])
        choices.slicer_named(xapp["slicer"])
        choices.oracle_named(xapp["oracle"])
        security.check_listening(self.host)
        for offset in range(E2_PORT_OFFSET + 1):
            try:
                listen(self.host, self.port + offset).close()
            except InputError as error:
                raise InputError(f"{error}; --port moves all four ports") from None

    def start(
        self, name: str, urls: Mapping[str, str], extra: Mapping[str, Any], fds: Sequence[int]
    ) -> ChildProcess:
        """Start service `name`, with `extra` flags and the file descriptors `fds`."""
        connections: dict[str, dict[str, Any]] = {
            "rapp": {"a1": urls["xapp"], "state-dir": self.state_dir},
            "xapp": {"e2-port": self.port + E2_PORT_OFFSET, "state-dir": self.state_dir},
            "emulator": {"a1": urls["xapp"], "e2": self.address(E2_PORT_OFFSET)},
        }
        common = {"host": self.host, "port": self.port + SERVICES.index(name)}
        flags = {**common, **connections[name], **self.flags[name], **extra}
        arguments = [
            f"--{flag}" if value is True else f"--{flag}={value}"
            for flag, values in flags.items()
            for value in (values if isinstance(values, list) else [values])
            if value is not None and value is not False
        ]
        # The SDL's URL may hold a password, which a command line would show to every user.
        environment = {"TANDEM_SDL": self.sdl or "", "TANDEM_SCENARIO": self.scenario}
        environment["TANDEM_LOG_LEVEL"] = os.environ.get("TANDEM_LOG_LEVEL", "warning")
        return ChildProcess(name, arguments, environment | {"TANDEM_PUBLIC_URL": ""}, fds)
