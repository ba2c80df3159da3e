"""An A1 policy as the xApp holds it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import quote, unquote

from pydantic_core import to_json

from tandem_ric.core.sla.statements import Scope, Sla, Statement
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.interfaces.a1.slices import SliceSlaTarget
from tandem_ric.interfaces.a1.types import parse_policy
from tandem_ric.interfaces.sdl.records import Record

KEY_PREFIX = "policy/"


def policy_key(type_id: str, policy_id: str) -> str:
    # SDL events join keys with underscores, so an id's own are escaped too.
    return f"{KEY_PREFIX}{type_id}/{quote(policy_id, safe='').replace('_', '%5F')}"


def split_key(key: str) -> tuple[str, str]:
    """Return the type id and policy id in a key."""
    type_id, _, quoted = key.removeprefix(KEY_PREFIX).partition("/")
    return type_id, unquote(quoted)


def policy_name(key: str) -> str:
    return "policy {1!r} of type {0}".format(*split_key(key))


def subject_of(statement: Statement) -> str:
    return f"{statement.direction.name.lower()} {statement.subject}"


class PolicyRecord(Record):
    """A policy as the SDL stores it.

    Attributes:
        revision: Higher than that of every policy written before it.
        admitted: By subject, each SLA's `Sla.admitted`; 0 if it has no entry.
        write_id: The journal's id for the write that stored it.
    """

    policy: dict[str, Any]
    notification_destination: str | None = None
    updated_by: str
    updated_at: str
    revision: int = 0
    admitted: dict[str, int] = {}
    write_id: str = ""

    def in_order(self, statements: Iterable[Statement]) -> tuple[Statement, ...]:
        """Give each SLA its place in the order of admission."""
        return tuple(
            replace(s, admitted=self.admitted.get(subject_of(s), 0)) if isinstance(s, Sla) else s
            for s in statements
        )


@dataclass(frozen=True, slots=True)
class Policy:
    """A stored policy, and what it asks for: statements about one slice, or a pinned signal.

    Attributes:
        unsupported: Objectives that cannot be enforced. With any of them, nothing is.
        subjects: All that it sets for the slice, enforced or not. In any cell, only one policy
            may set each.
    """

    key: str
    record: PolicyRecord
    statements: tuple[Statement, ...] = ()
    scope: Scope | None = None
    pin: ControlSignal | None = None
    unsupported: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()

    @classmethod
    def read(cls, key: str, record: PolicyRecord, standard_probability: float) -> Self:
        """Interpret a record, or raise `InputError`."""
        body = parse_policy(split_key(key)[0], to_json(record.policy))
        if isinstance(body, ControlSignal):
            return cls(key, record, pin=body)
        if isinstance(body, SliceSlaTarget):
            statements = record.in_order(body.statements(standard_probability))
            unsupported = body.unsupported()
            subjects = *map(subject_of, (*statements, *body.zero_guarantees())), *unsupported
            return cls(key, record, statements, body.core_scope(), None, unsupported, subjects)
        statements = record.in_order(body.statements())
        subjects = tuple(map(subject_of, statements))
        return cls(key, record, statements, body.scope.to_core(), subjects=subjects)

    @property
    def name(self) -> str:
        return policy_name(self.key)


Change = tuple[Policy | None, Policy | None]  # before and after
