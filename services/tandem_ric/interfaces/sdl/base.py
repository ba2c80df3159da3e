"""The interface of every SDL back end."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Protocol

# Key -> value, where None means that the key is absent.
Changes = Mapping[str, bytes | None]


class Namespace(StrEnum):
    """The SDL's namespaces.

    Attributes:
        POLICIES: A1 policies, and the journal of their changes.
        MODELS: Published slice models, and their index.
        GNB_POLICIES, GNB_MODELS: The same for real gNBs; see `for_gnb`.
        LEARNERS: The rApp's learner state, leases and operators' overrides.
        ROSTER: Which xApp replica serves which node. Its keys expire.
        KPIS: Each node's latest KPIs.
    """

    POLICIES = "tandem_policies"
    MODELS = "tandem_models"
    GNB_POLICIES = "tandem_gnb_policies"
    GNB_MODELS = "tandem_gnb_models"
    LEARNERS = "tandem_learners"
    ROSTER = "tandem_roster"
    KPIS = "tandem_kpis"


class SdlError(Exception):
    """The store did not answer or could not write. A write that raised this may have happened."""


class EvictionError(SdlError):
    """The store is set to drop keys when it is full, so it is not used."""


class Sdl(Protocol):
    """Keys and byte values in namespaces. Calls block, and are safe from any thread."""

    def get(self, namespace: Namespace, keys: Collection[str]) -> dict[str, bytes]:
        """Return those of `keys` that exist."""
        ...

    def get_all(self, namespace: Namespace) -> dict[str, bytes]: ...

    def write(
        self,
        namespace: Namespace,
        changes: Changes,
        *,
        expect: Changes | None = None,
        expiry_s: Mapping[str, float] | None = None,
        durable: bool = False,
    ) -> bool:
        """Set keys, and delete those whose value is None, all or nothing.

        Args:
            expect: Write only if these keys have these values, None meaning absent.
            expiry_s: The time to live of those keys that expire.
            durable: Return only when the write would outlast a power cut or a failover. Any write
                outlasts the death of the calling process.

        Returns:
            False if `expect` did not hold.
        """
        ...

    def close(self) -> None: ...
