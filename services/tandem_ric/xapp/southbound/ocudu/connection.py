"""The interface between the gNB driver and a protocol."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply, Report


class GnbConnection(Protocol):
    """One connection to the gNB. Each method raises `ConnectionError` once it has ended."""

    async def subscribe(self) -> None:
        """Ask for a report in every period, or raise `RefusalError`."""

    async def receive(self) -> Report | Reply:
        """Wait for the next report or reply. Cancelling this loses no message.

        Raises:
            RefusalError: A message could not be used. The connection goes on.
        """
        ...

    async def send(self, commands: Sequence[RatioCommand]) -> None:
        """Send one or more commands. Each call gets one `Reply`, in the order of the calls."""


# Serves a connection until it ends, and raises nothing. The caller then closes it.
Serve = Callable[[GnbConnection], Awaitable[None]]
