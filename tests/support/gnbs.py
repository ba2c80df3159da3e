"""A modelled DU under an xApp's state in this process, joined by the WebSocket's real messages."""

import json
from dataclasses import replace

from support.cells import PLMN_JSON
from support.du_model import DuModel
from support.rics import LocalRic
from support.ws_stand_in import CAPTURES, answer, metrics_messages
from tandem_ric.core.slicing.model import Model
from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.indications import indication_of
from tandem_ric.interfaces.ocudu.messages import Reply
from tandem_ric.interfaces.ocudu.node import describe_gnb
from tandem_ric.interfaces.ocudu.remote_control import Decoder, encode_command
from tandem_ric.models import shipped_model
from tandem_ric.xapp.state.ratio_commands import RatioCommands

DU_YML = CAPTURES / "du.yml"
CONFIG = read_config([DU_YML])
NODE_ID = CONFIG.node_id


def on_slice(policy, key):
    """Point a policy of `support.policies` at one of the model's slices."""
    sst, sd = key
    slice_id = {"plmnId": PLMN_JSON, "sst": sst} | ({"sd": f"{sd:06x}"} if sd else {})
    return policy | {"scope": policy["scope"] | {"sliceId": slice_id}}


def configured(*cells, **changes):
    """Return du.yml's configuration with these cells, each given as slices' ratios by index."""
    first = CONFIG.cells[0]
    made = tuple(
        replace(
            first,
            nci=first.nci + n,
            pci=first.pci + n,
            slices=tuple(s._replace(**own.get(i, {})) for i, s in enumerate(first.slices)),
        )
        for n, own in enumerate(cells)
    )
    return replace(CONFIG, cells=made or CONFIG.cells, **changes)


class LocalGnb:
    """Each UE is known to be in its slice, unless `said` has another for its RNTI, or None.

    `model` is the first cell. Further ones are empty, unless they are put in `other_cells`.
    """

    def __init__(self, model=None, config=CONFIG, protocol="ws", observe=False):
        self.model, self.ric = model or DuModel(), LocalRic(slicer="duac")
        self.said, self.other_cells = {}, []
        self.keeps = lambda ue: ue  # what is left of each UE's report
        self.ric.swap_model(Model.from_bytes(shipped_model()))
        self.node = describe_gnb(config, protocol, observe)
        self.session, self.commands = self.ric.connect(self.node), RatioCommands(self.node)
        self._decoder, self._tick = Decoder(config), 0
        keys = [(id_.sst, id_.sd and int(id_.sd, 16)) for id_ in self.node.slice_ids]
        self._indices = {key: index for index, key in enumerate(keys)}

    def run(self, ticks=20):
        models = self.model, *self.other_cells
        for _ in range(ticks):
            (ues,) = filter(None, map(self._decoder.decode, metrics_messages(*models)))
            last = len(self._indices) - 1
            places = [
                (cell, self._indices.get(self.said.get(ue.rnti, ue.slice), last))
                for cell, model in enumerate(models)
                for ue in model.all_ues
            ]
            context = self.session.context
            control = context.on_indication(
                indication_of(self._tick, list(map(self.keeps, ues)), places, self.node)
            )
            self.send(self.commands.for_control(control, self.ric.now_s))
            while self.commands.outcomes:
                context.on_outcome(self.commands.outcomes.popleft())
            self.session.after_send()
            self._tick, self.ric.now_s = self._tick + 1, self.ric.now_s + self.node.tick_s
        return self

    def send(self, commands):
        replies = [
            answer(model, encode_command(command))
            for command in commands
            for model in (self.model, *self.other_cells)
        ]
        assert not any("error" in reply for reply in replies), json.dumps(replies)
        if commands:
            self.commands.on_reply(Reply(), self.ric.now_s)

    def put(self, type_id, policy, key, policy_id="p"):
        return self.ric.put(type_id, on_slice(policy, key), policy_id)

    def delete(self, policy):
        self.ric.policies_changed([(self.ric.index.replace(policy.key, None), None)])

    def status(self, policy):
        found = self.ric.enforcer.status(policy)
        return found.reason or "ENFORCED", found.explanation
