"""The roster: which xApp replica serves which E2 node.

Each replica rewrites one expiring key of its own, so a dead replica drops out by itself.
"""

import logging
import secrets
from typing import Self

from pydantic import BaseModel, ConfigDict

from tandem_ric.core.control.evidence import NotApplied
from tandem_ric.core.sla.pooling import Part
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.e2.setup import node_from_text, node_to_text
from tandem_ric.interfaces.sdl.base import Namespace, Sdl
from tandem_ric.interfaces.sdl.records import Record, UnreadableError

log = logging.getLogger(__name__)

# Ten of an xApp's heartbeats, so that a pause in the SDL does not drop a replica.
LIFETIME_S = 5.0


class Presence(BaseModel):
    """One node's connection. Of two for one node, the one dialled later is the live one."""

    model_config = ConfigDict(frozen=True)

    session: str
    dialled_at_us: int  # by the node's clock, so that replicas' clocks need not agree
    setup: str  # the node's E2 setup request, in base64

    @classmethod
    def of(cls, node: NodeInfo, dialled_at_us: int) -> Self:
        """Start a new session, or raise `RefusalError` if the node breaks a rule of E2 setup."""
        setup = node_to_text(node, dialled_at_us)
        return cls(session=secrets.token_hex(8), dialled_at_us=dialled_at_us, setup=setup)

    def node(self) -> NodeInfo | None:
        return node_from_text(self.setup)


class AppliedPolicies(BaseModel):
    """What a node is known to apply: every policy up to `revision`, but for what is listed.

    Attributes:
        control: What keeps all of its A1 policies on slices from being applied.
        policies: By key, what keeps single ones from it.
        pin: What keeps its pinned signal from it.
    """

    revision: int
    is_silent: bool = False
    control: NotApplied | None = None
    policies: dict[str, NotApplied] = {}
    pin: NotApplied | None = None


class Replica(Record):
    """What an xApp replica tells the other services.

    Attributes:
        a1_url: Where to reach this replica in particular, if that differs between replicas.
        signal_policies: Keys of the short-lived policies that it holds in memory.
        evidence: By node.
        pooled: By node, its part in each summed statement, after the key of that statement's
            policy and its place there.
        for_gnb: Whether it is for real gNBs. Replicas of the other kind have other policies.
    """

    a1_url: str | None
    nodes: dict[str, Presence]
    signal_policies: list[str] = []
    evidence: dict[str, AppliedPolicies] = {}
    pooled: dict[str, list[tuple[str, int, Part]]] = {}
    for_gnb: bool = False


def read_roster(sdl: Sdl, but: str | None = None) -> dict[str, Replica]:
    roster = {}
    for name, data in sdl.get_all(Namespace.ROSTER).items():
        try:
            if name != but:
                roster[name] = Replica.from_bytes(name, data)
        except UnreadableError as error:
            log.error("an xApp replica is ignored: %s", error)
    return roster


def owners(roster: dict[str, Replica]) -> dict[str, str]:
    """Return the replica that serves each node."""
    claims = sorted(
        (presence.dialled_at_us, node_id, name)
        for name, replica in roster.items()
        for node_id, presence in replica.nodes.items()
    )
    return {node_id: name for _, node_id, name in claims}
