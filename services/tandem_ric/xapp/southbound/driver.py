"""The interface between the xApp and a protocol for E2 nodes.

A driver owns the wire format, the units and the division of time into ticks. It makes a `NodeLink`
for each connection and gives it to `attach`, which does all that is the same for every protocol.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, NamedTuple, Protocol

from tandem_ric.core.messages import (
    Control,
    ControlOutcome,
    Indication,
    RefusalError,
    Scores,
    Signal,
)
from tandem_ric.core.topology import NodeInfo


class NodeMessage(NamedTuple):
    """What came from a node at once. Any part may be absent.

    Attributes:
        outcomes: Answers to earlier controls and signals. They are read once the indication has
            been answered, so a generator keeps their decoding out of the control's latency.
        skipped_scores: Those of an indication that gave way to a newer one.
        fault: What was wrong with the message.
    """

    indication: Indication | None = None
    outcomes: Iterable[ControlOutcome] = ()
    skipped_scores: Iterable[Scores] = ()
    fault: RefusalError | None = None


class NodeLink(Protocol):
    """One connection to a node that has described itself.

    Attributes:
        dialled_at_us: When the connection began. Of two to one node, the later holds.
    """

    node: NodeInfo
    dialled_at_us: int

    async def subscribe(self) -> None:
        """Ask the node to report every tick, or raise `RefusalError`."""

    def messages(self) -> AsyncIterator[NodeMessage]:
        """Yield what the node sends, until it leaves."""
        ...

    async def answer(self, tick: int, control: Control | None) -> float:
        """Answer an indication. Return the seconds from its arrival until the answer was ready."""
        ...

    async def send_signal(self, signal: Signal) -> None:
        """Send a congestion signal. It may be called while `answer` is."""

    async def send_fault(self, fault: RefusalError) -> None:
        """Tell the node what was wrong with a message, if the protocol can."""


# Serves a node until it leaves. It returns a reason if the xApp ended the session itself, and
# raises `RefusalError` if the node is not admitted.
Attach = Callable[[NodeLink], Coroutine[Any, Any, str | None]]


class SouthboundDriver(Protocol):
    """One protocol's connections, whether it listens for nodes or dials them."""

    async def serve(self, attach: Attach) -> None:
        """Call `attach` with each new link, until this is cancelled."""
