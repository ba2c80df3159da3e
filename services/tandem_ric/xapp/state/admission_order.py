"""The order in which SLAs were admitted, which decides who gives way within a priority."""

from collections import Counter
from collections.abc import Iterable

from tandem_ric.core.sla.statements import Sla
from tandem_ric.interfaces.a1.types import SCENARIO_PREFIX
from tandem_ric.xapp.state.policy import Change, Policy, PolicyRecord, split_key, subject_of


def _slas(policy: Policy | None) -> dict[str, Sla]:
    statements = policy.statements if policy else ()
    return {subject_of(sla): sla for sla in statements if isinstance(sla, Sla)}


def _scenario(key: str) -> str | None:
    """Return what the ids of all of a scenario's SLAs begin with, if this is one of them."""
    policy_id = split_key(key)[1]
    return policy_id.rpartition(".")[0] if policy_id.startswith(SCENARIO_PREFIX) else None


class AdmissionOrder:
    """Gives each write a revision, and each SLA the revision at which it was added or raised.

    Writes are serialised by the SDL, and each sees all earlier ones. So revisions rise, whatever
    the replicas' clocks say.
    """

    def __init__(self) -> None:
        self._revision = 0
        self._scenario_places: dict[str, int] = {}
        self._scenario_sizes: Counter[str] = Counter()

    def follow(self, changes: Iterable[Change]) -> None:
        for old, new in changes:
            if old and (scenario := _scenario(old.key)) and _slas(old):
                self._scenario_sizes[scenario] -= 1
                if not self._scenario_sizes[scenario]:
                    del self._scenario_sizes[scenario], self._scenario_places[scenario]
            if new and (scenario := _scenario(new.key)) and _slas(new):
                self._scenario_sizes[scenario] += 1
                places = [sla.admitted for sla in _slas(new).values()]
                earliest = min(self._scenario_places.get(scenario, places[0]), *places)
                self._scenario_places[scenario] = earliest
            self._revision = max(self._revision, new.record.revision if new else 0)

    def stamp(self, policy: Policy, old: Policy | None, now_us: int) -> PolicyRecord:
        """Return the record to store for a policy that replaces `old`."""
        # The clock keeps revisions rising even if the newest policy is deleted before a restart.
        revision = place = max(self._revision + 1, now_us)
        if not old and (scenario := _scenario(policy.key)):
            place = self._scenario_places.get(scenario, revision)
        earlier = _slas(old)
        admitted = {
            subject: was.admitted if (was := earlier.get(subject)) and was.implies(sla) else place
            for subject, sla in _slas(policy).items()
        }
        return policy.record.model_copy(update={"revision": revision, "admitted": admitted})
