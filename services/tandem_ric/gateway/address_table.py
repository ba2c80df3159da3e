"""The operator's word on which UE has which IP address, as a CSV file.

address,ue_id,node
10.45.0.2,0x4601,gnb-1
2001:db8:0:7::/64,7,
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tandem_ric.core.topology import NODE_ID_PATTERN
from tandem_ric.errors import InputError
from tandem_ric.gateway.state.addresses import AddressMap, Network, Ue
from tandem_ric.interfaces.csv_table import IN_EITHER_BASE, MAX_SHOWN, TableFormat
from tandem_ric.validation import MAX_UE_ID

log = logging.getLogger(__name__)

# The fields by their columns' names, in lower case and with words run together.
_COLUMNS = {
    "address": "address", "ip": "address", "ipaddress": "address", "ueid": "ue_id", "ue": "ue_id",
    "node": "node", "nodeid": "node",
}  # fmt: skip


def _network(text: str) -> Network:
    try:
        return ip_network(text)
    except ValueError:
        raise ValueError(
            f"must be an IP address such as 10.45.0.2, or a prefix with no host bits, "
            f"not {text[:MAX_SHOWN]!r}"
        ) from None


class _Row(BaseModel):
    model_config = ConfigDict(strict=True)

    address: Annotated[IPv4Network | IPv6Network, BeforeValidator(_network)]
    ue_id: Annotated[int, Field(ge=0, le=MAX_UE_ID), IN_EITHER_BASE]
    node: Annotated[str, Field(pattern=NODE_ID_PATTERN)] | None = None


_FORMAT = TableFormat(
    _Row,
    _COLUMNS,
    lambda fields: "address" in fields and "ue_id" in fields,
    "`address` and `ue_id`",
)


def _table(rows: Iterable[tuple[str, _Row]]) -> dict[Network, Ue]:
    first: dict[Network, tuple[str, Ue]] = {}
    for place, row in rows:
        ue = Ue(row.node, row.ue_id)
        earlier, owner = first.setdefault(row.address, (place, ue))
        if owner != ue:
            raise InputError(f"{place}: address: {earlier} gives it to another UE")
    return {network: ue for network, (_, ue) in first.items()}


def read_address_table(path: Path) -> dict[Network, Ue]:
    """Read the file, or raise `InputError` with its name, the line and the cause."""
    return _FORMAT.read(path, _table)


class TableFile:
    """Keeps an `AddressMap` in step with the file, since a UE's id changes when it attaches."""

    def __init__(self, path: Path, addresses: AddressMap) -> None:
        self._path, self._addresses = path, addresses
        self._version = self._present_version()
        addresses.set_table(read_address_table(path))

    async def follow(self) -> None:
        """Read the file again if it has changed. If that fails, the last good table stays."""
        if (version := await asyncio.to_thread(self._present_version)) == self._version:
            return
        self._version = version
        try:
            self._addresses.set_table(await asyncio.to_thread(read_address_table, self._path))
        except InputError as error:
            log.warning("%s; the last good table stays in use", error)

    def _present_version(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None
