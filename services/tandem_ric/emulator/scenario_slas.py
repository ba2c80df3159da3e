"""Posting a scenario's SLAs over A1, as an operator would."""

import logging

from tandem_ric.errors import InputError, UnreachableError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.slices import SliceTailSla, tail_sla_json
from tandem_ric.interfaces.a1.types import SCENARIO_PREFIX, TAIL_SLA
from tandem_ric.scenario.world import World

log = logging.getLogger(__name__)


def post_slas(a1: A1Client, world: World) -> bool:
    """Replace what earlier scenarios left on these cells. Return False if A1 did not answer."""
    stem = f"{SCENARIO_PREFIX}{world.node.node_id}."
    wanted = {f"{stem}{index}": tail_sla_json(sla) for index, sla in enumerate(world.slas)}
    try:
        for policy_id in a1.policy_ids(TAIL_SLA):
            if not policy_id.startswith(SCENARIO_PREFIX):
                continue
            policy = a1.get(TAIL_SLA, policy_id)
            cells = SliceTailSla.model_validate(policy).scope.plain().cells or ()
            is_ours = policy_id in wanted or any(cell in world.node.cell_index for cell in cells)
            if policy == wanted.get(policy_id):
                del wanted[policy_id]
            elif is_ours:
                a1.delete(TAIL_SLA, policy_id)
        for policy_id, policy in wanted.items():
            _put(a1, policy_id, policy)
    except InputError as error:
        level = logging.INFO if isinstance(error, UnreachableError) else logging.WARNING
        log.log(level, "the scenario's SLAs are not posted yet: %s", error)
        return False
    return True


def _put(a1: A1Client, policy_id: str, policy: object) -> None:
    try:
        a1.put(TAIL_SLA, policy_id, policy)
    except UnreachableError:
        raise
    except InputError as error:
        log.warning("the scenario's SLA %s was refused: %s", policy_id, error)
