"""Post a scenario's SLAs over A1, as `TANDEM_SliceTailSla` policies."""

import logging
from typing import Any

from tandem_ric.errors import InputError, UnreachableError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.slices import SliceTailSla, tail_sla_json
from tandem_ric.interfaces.a1.types import SCENARIO_PREFIX, TAIL_SLA, is_scenario_sla_id
from tandem_ric.scenario.world import World

log = logging.getLogger(__name__)


class ScenarioSlas:
    """Posts a scenario's SLAs in place of those that earlier scenarios left on the node's cells.

    It records which of its own were refused, and which stored ones it removed.
    """

    def __init__(self, a1: A1Client, world: World) -> None:
        self._a1, self._node = a1, world.node
        stem = f"{SCENARIO_PREFIX}{world.node.node_id}."
        self._wanted = {f"{stem}{n}": tail_sla_json(sla) for n, sla in enumerate(world.slas)}
        self._refused: dict[str, str] = {}
        self._removed: dict[str, str] = {}
        self.is_posted = False

    def report(self) -> dict[str, object]:
        """Return the SLA keys of `/v1/run`. Safe to call from any thread."""
        is_posted = self.is_posted
        kinds = {"displaced_slas": self._refused, "removed_slas": self._removed}
        return {"slas_posted": is_posted} | {
            kind: [{"id": name, "explanation": why} for name, why in found.items()]
            if is_posted
            else []
            for kind, found in kinds.items()
        }

    def post(self) -> bool:
        """Return False if A1 did not answer. It may then be called again."""
        try:
            self._replace()
        except InputError as error:
            level = logging.INFO if isinstance(error, UnreachableError) else logging.WARNING
            log.log(level, "the scenario's SLAs are not posted yet: %s", error)
            return False
        self.is_posted = True
        return True

    def _replace(self) -> None:
        ids = (name for name in self._a1.policy_ids(TAIL_SLA) if name.startswith(SCENARIO_PREFIX))
        own = {}
        for policy_id, policy in {name: self._get(name) for name in ids}.items():
            if is_scenario_sla_id(policy_id, self._node.node_id):
                own[policy_id] = policy
                if not self._lists_our_cells(policy):  # so it is not an old version of ours
                    self._record_removal(policy_id, "its id is kept for this scenario's own SLAs")
            elif self._lists_our_cells(policy):
                self._record_removal(policy_id, "it was another scenario's, on this node's cells")
                self._a1.delete(TAIL_SLA, policy_id)
        self._refused = {}
        if own == self._wanted:
            return
        # A new id takes its siblings' place in the order of admission. If any of them stayed, an
        # added or raised SLA would go ahead of those that operators have set since.
        for policy_id in own:
            self._a1.delete(TAIL_SLA, policy_id)
        for policy_id, policy in self._wanted.items():
            self._put(policy_id, policy)

    def _lists_our_cells(self, policy: Any) -> bool:
        cells = policy and SliceTailSla.model_validate(policy).scope.to_core().cells
        return any(cell in self._node.cell_index for cell in cells or ())

    def _record_removal(self, policy_id: str, why: str) -> None:
        """Call this before deleting, since a deletion that gets no answer may have happened."""
        log.info("removing the stored SLA %s: %s", policy_id, why)
        self._removed[policy_id] = why

    def _get(self, policy_id: str) -> Any:
        """Return None for a stored policy that cannot be read."""
        try:
            return self._a1.get(TAIL_SLA, policy_id)
        except UnreachableError:
            raise
        except InputError:
            return None

    def _put(self, policy_id: str, policy: object) -> None:
        try:
            self._a1.put(TAIL_SLA, policy_id, policy)
        except UnreachableError:
            raise
        except InputError as error:
            log.warning("the scenario's SLA %s was refused: %s", policy_id, error)
            self._refused[policy_id] = str(error)
