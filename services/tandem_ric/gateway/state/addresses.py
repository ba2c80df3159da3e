"""Which UE has an IP address."""

import re
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from itertools import combinations
from typing import NamedTuple, Self

from tandem_ric.core.topology import NODE_ID_PATTERN
from tandem_ric.errors import InputError
from tandem_ric.validation import MAX_UE_ID

type Address = IPv4Address | IPv6Address
type Network = IPv4Network | IPv6Network


class Ue(NamedTuple):
    """A UE, by the id that its node reports. With no `node_id`, it is on the xApp's only node."""

    node_id: str | None
    ue_id: int


class UeSubnet(NamedTuple):
    """A subnet in which an address's host number is its UE's id."""

    node_id: str | None
    network: Network

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `CIDR` or `NODE=CIDR`, or raise `InputError`."""
        node_id, _, cidr = text.rpartition("=")
        try:
            network = ip_network(cidr.strip())
        except ValueError as error:
            raise InputError(f"--ue-subnet looks like 10.45.0.0/16: {error}") from None
        if network.num_addresses == 1:
            raise InputError(f"--ue-subnet {network} is one address; give a prefix such as /16")
        if node_id and not re.fullmatch(NODE_ID_PATTERN, node_id):
            raise InputError(f"--ue-subnet: {node_id!r} is not a node's id")
        return cls(node_id or None, network)


class AddressMap:
    """Finds an address's UE: by the longest prefix in the operator's table, or else by subnet."""

    def __init__(self, subnets: Sequence[UeSubnet] = ()) -> None:
        for one, other in combinations(subnets, 2):
            if one.network.overlaps(other.network):
                raise InputError(f"--ue-subnet {one.network} overlaps {other.network}")
            if one.node_id == other.node_id:
                raise InputError(
                    f"--ue-subnet {one.network} and {other.network} would give the same UE ids; "
                    "name each one's node, as in NODE=CIDR"
                )
        self._subnets = subnets
        self.set_table({})

    def set_table(self, table: Mapping[Network, Ue]) -> None:
        """Replace the operator's table."""
        self._table = {
            (network.version, int(network.netmask), int(network.network_address)): ue
            for network, ue in table.items()
        }
        self._masks = sorted({key[:2] for key in self._table}, reverse=True)

    def find(self, address: Address) -> Ue | None:
        number = int(address)
        for version, mask in self._masks:
            if version == address.version and (
                ue := self._table.get((version, mask, number & mask))
            ):
                return ue
        for node_id, network in self._subnets:
            if address in network:
                ue_id = number - int(network.network_address)
                return Ue(node_id, ue_id) if ue_id <= MAX_UE_ID else None
        return None
