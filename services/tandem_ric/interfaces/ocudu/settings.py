"""The flags that name a real gNB, once they are read and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from yarl import URL

from tandem_ric.core.topology import NodeInfo
from tandem_ric.errors import InputError
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.node import Protocol, describe_gnb
from tandem_ric.interfaces.ocudu.ue_table import read_ue_table

_PROTOCOLS: dict[str, Protocol] = {"ws": "ws", "sctp": "sctp"}


@dataclass(frozen=True)
class GnbSettings:
    """A gNB, how to reach it, and the files that say which of its UEs is in which slice."""

    protocol: Protocol
    host: str
    port: int
    config: GnbConfig
    node: NodeInfo
    f1ap_log: Path | None
    ue_file: Path | None

    @property
    def url(self) -> str:
        return str(URL.build(scheme=self.protocol, host=self.host, port=self.port))

    @classmethod
    def read(
        cls,
        url: str,
        files: Sequence[Path],
        observe: bool,
        f1ap_log: Path | None,
        ue_file: Path | None,
    ) -> Self:
        """Read the flags and their files, or raise `InputError`."""
        try:
            parts = URL(url)
            protocol, host, port = _PROTOCOLS[parts.scheme], parts.host, parts.explicit_port
        except ValueError, KeyError:
            host = port = None
        if not (host and port) or parts.path_qs not in ("", "/") or parts.user:
            raise InputError(f"--gnb must be ws://HOST:PORT or sctp://ADDRESS:PORT, not {url!r}")
        if not files:
            raise InputError("--gnb needs --gnb-config, the gNB's own YAML file")
        config = read_config(files)
        if ue_file:
            read_ue_table(ue_file, config)
        node = describe_gnb(config, protocol, observe)
        return cls(protocol, host, port, config, node, f1ap_log or config.f1ap_log, ue_file)
