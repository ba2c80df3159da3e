"""The name under which a node's learner state and overrides are stored.

It is the node's id. Of several scenarios that share an id, the first keeps it and each other has
`ID@DIGEST`, so that none goes on from another's state or overwrites it.
"""

from contextlib import suppress
from typing import NamedTuple

from tandem_ric.interfaces.sdl import Namespace, Sdl
from tandem_ric.interfaces.sdl.records import Record, UnreadableError


class FirstScenario(Record):
    """The scenario whose state is stored under a node's plain id."""

    digest: str


class StateName(NamedTuple):
    """A scenario's name for its state.

    Attributes:
        is_first_use: Whether no scenario had been recorded for the node id until now.
        record: The stored `FirstScenario` from which the name follows.
    """

    name: str
    is_first_use: bool
    record: bytes


def _key(node_id: str) -> str:
    return f"scenario/{node_id}"


def claim_state_name(sdl: Sdl, node_id: str, digest: str) -> StateName:
    """Return the name for the scenario with this digest, and record it if it is the first."""
    key, record = _key(node_id), FirstScenario(digest=digest).to_bytes()
    if sdl.write(Namespace.LEARNERS, {key: record}, expect={key: None}, durable=True):
        return StateName(node_id, is_first_use=True, record=record)
    stored = sdl.get(Namespace.LEARNERS, [key]).get(key, b"")
    with suppress(UnreadableError):  # then the state under the plain id may be any scenario's
        if FirstScenario.from_bytes(key, stored).digest == digest:
            return StateName(node_id, is_first_use=False, record=stored)
    return StateName(f"{node_id}@{digest}", is_first_use=False, record=stored)


def restore_claim(sdl: Sdl, claim: StateName) -> None:
    """Write the record back if the SDL has lost it."""
    key = _key(node_id_of(claim.name))
    if not sdl.get(Namespace.LEARNERS, [key]):
        sdl.write(Namespace.LEARNERS, {key: claim.record}, expect={key: None}, durable=True)


def node_id_of(state_name: str) -> str:
    return state_name.partition("@")[0]
