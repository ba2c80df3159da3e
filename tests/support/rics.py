"""An xApp's state in this process, with a made-up clock."""

import json

from tandem_ric.core.messages import ControlOutcome
from tandem_ric.core.radio.oracle import allocate
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.interfaces.sdl.roster import Presence
from tandem_ric.xapp.state.policy import Policy, PolicyRecord, policy_key
from tandem_ric.xapp.state.replicas import ReplicaView
from tandem_ric.xapp.state.ric import ControlConfig, Ric


class LocalRic(Ric):
    def __init__(self, name="a", slicer="priority"):
        self.now_s = 0.0
        config = ControlConfig(SLICERS[slicer], allocate, standard_probability=0.95)
        super().__init__(config, lambda: self.now_s, on_roster_change=lambda: None)
        self.view = ReplicaView(self, name, a1_url=f"http://{name}")

    def connect(self, node, dialled_at_us=1):
        return self.admit(node, Presence.of(node, dialled_at_us))

    def put(self, type_id, body, policy_id="p"):
        record = PolicyRecord(
            policy=body, notification_destination="http://s/", updated_by="", updated_at=""
        )
        policy = Policy.read(policy_key(type_id, policy_id), record, 0.95)
        self.policies_changed([(self.index.replace(policy.key, policy), policy)])
        return policy

    def run(self, cells, ticks):
        """Step a connected node's cells, which apply every control."""
        session = self.sessions[cells.node.node_id]
        for _ in range(ticks):
            cells.model.apply(control := session.context.on_indication(cells.step()))
            session.context.on_outcome(ControlOutcome(control))
            session.after_send()
            self.now_s += cells.node.tick_s

    def heartbeat(self, *others):
        """Read these replicas' roster entries, and return the statuses that are then notified."""
        self.view.others = {other.view.name: other.view.entry() for other in others}
        self.view.follow(self.view.entry(), has_policies=True)
        calls = list(self.outbox.plan(self.now_s, 16))
        for call in calls:
            self.outbox.on_result(call, None, self.now_s)
        return [json.loads(call.body).get("enforceReason", "ENFORCED") for call in calls]
