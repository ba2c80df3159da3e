"""Where a scenario's SLAs stand in the order of admission when they are posted again."""

from contextlib import closing
from types import SimpleNamespace

from support.cells import node_info
from support.policies import path, put, tail_sla
from tandem_ric.emulator.scenario_slas import ScenarioSlas
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.types import TAIL_SLA
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.xapp.state.policy import Policy, PolicyRecord, policy_key, split_key


def test_an_unchanged_set_keeps_its_place_and_a_changed_one_goes_last_as_a_whole(site):
    xapp, sdl = site.xapp().start().wait(), open_sdl(None, site.folder)

    def sla(sst, kbps):
        body = tail_sla(sst, cells=[1], minRateKbps=kbps)
        record = PolicyRecord(policy=body, updated_by="", updated_at="")
        return Policy.read(policy_key(TAIL_SLA, "p"), record, 0.95).statements[0]

    def post(*rates):
        """Return the place of each stored policy afterwards."""
        world = SimpleNamespace(node=node_info(), slas=[sla(*r) for r in enumerate(rates, 1)])
        with closing(A1Client(xapp.url)) as a1:
            slas = ScenarioSlas(a1, world)
            assert slas.post()
        assert slas.report() == {"slas_posted": True, "displaced_slas": [], "removed_slas": []}
        return {
            split_key(key)[1]: max(PolicyRecord.from_bytes(key, data).admitted.values())
            for key, data in sdl.get_all(Namespace.POLICIES).items()
            if key.startswith("policy/")
        }

    post(10, 10)
    for rates in ((10, 20), (10, 20, 5), (10,)):  # one raised, one added, and two dropped
        xapp.http.delete(path(TAIL_SLA, "operator"))
        put(xapp, TAIL_SLA, tail_sla(9, minRateKbps=10), "operator")

        places = post(*rates)

        assert post(*rates) == places
        operators = places.pop("operator")
        assert sorted(places) == [f"scenario.test.{n}" for n in range(len(rates))]
        (shared,) = set(places.values())
        assert shared > operators
