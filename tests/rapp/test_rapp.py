"""The rApp with a real xApp, and a node that the test steps round by round."""

import itertools

import pytest

from support.cells import node_info
from support.nodes import RemoteCells, connected
from support.policies import delete_all, path, put, signal, sla_target, status
from support.services import A1, Site, eventually
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, SLA_TARGET

NAMES = (f"node-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("rapp")) as site:
        xapp = site.xapp().start()
        yield site.rapp(xapp, "--signals", "olas").start().wait(), xapp.wait()


class Steered(RemoteCells):
    def __init__(self, rapp):
        super().__init__(node_info(next(NAMES), cells=(1, 2)))
        self.rapp, self.name = rapp, self.node.node_id
        self.policy_id, self.url = f"tandem-rapp.{self.name}", f"/v1/nodes/{self.name}/cells"

    def learned(self, rounds, cell=1):
        eventually(lambda: self.rapp.json(f"{self.url}/{cell}")["rounds"] == rounds)

    def override(self, verb, method="POST", **body):
        """Give cell 1 an override, and run past any signal that was already on its way."""
        response = self.rapp.http.request(method, f"{self.url}/1/{verb}", json=body or None)
        assert response.is_success, response.text
        self.rounds(1)
        return response.json()


@pytest.fixture
def cells(services):
    rapp, xapp = services
    with connected(xapp, Steered(rapp)) as cells:
        cells.rounds(3)
        cells.learned(3)
        yield cells
    delete_all(xapp)


def test_it_learns_to_signal_in_a_congested_cell_and_not_in_a_quiet_one(cells):
    cells.wanted_kbps[:, 1] = 1000

    busy, quiet = zip(*cells.rounds(120)[-30:], strict=True)

    assert sum(min(levels) > 0 for levels in busy) >= 24
    assert sum(max(levels) == 0 for levels in quiet) >= 24
    assert max(cells.rapp.json(f"{cells.url}/1")["beliefs"]["downlink"]["mean"]) > 0


def test_pin_holds_one_cells_levels_and_it_goes_on_learning(cells):
    assert cells.override("pin", levels=[3, 1])["mode"] == "pinned"

    assert [levels[0] for levels in cells.rounds(4)] == [[3, 1]] * 4
    cells.learned(8)


def test_pause_stops_signal_and_learning_until_resume(cells):
    cells.override("pause")

    assert [levels[0] for levels in cells.rounds(4)] == [[0, 0]] * 4
    cells.learned(8, cell=2)
    cells.learned(3)
    assert cells.override("resume")["mode"] == "learning"
    cells.learned(4)


def test_reset_forgets_one_cell(cells):
    view = cells.override("reset")

    assert view["rounds"] == 0
    cells.learned(1)
    cells.learned(4, cell=2)


def test_a_narrowed_range_is_kept_to(cells):
    cells.override("range", "PUT", lowest=[1, 0], highest=[2, 0])

    assert {tuple(levels[0]) for levels in cells.rounds(15)} <= {(1, 0), (2, 0)}


@pytest.mark.parametrize(
    ("where", "body", "code", "words"),
    [
        ("1/pin", {"levels": [5, 0]}, 400, "go up to 4"),
        ("1/pin", {"levels": [1]}, 400, "body.levels"),
        ("9/pin", {"levels": [1, 1]}, 404, "has no cell 9"),
    ],
)
def test_a_bad_override_changes_nothing(cells, where, body, code, words):
    response = cells.rapp.http.post(f"{cells.url}/{where}", json=body)

    assert (response.status_code, words in response.json()["detail"]) == (code, True)
    assert cells.rapp.json(f"{cells.url}/1")["mode"] == "learning"


@pytest.mark.parametrize("over_its_own_id", [False, True])
def test_it_does_not_fight_an_operator_who_pins_the_signal(services, cells, over_its_own_id):
    _, xapp = services
    pin_id = cells.policy_id if over_its_own_id else "pin"

    put(xapp, CONTROL_SIGNAL, signal([[4, 4]], cells.name), pin_id)
    cells.rounds(1)

    assert cells.rounds(8) == [[[4, 4]] * 2] * 8
    assert status(xapp, CONTROL_SIGNAL, pin_id) == "ENFORCED"
    xapp.http.delete(path(CONTROL_SIGNAL, pin_id))
    eventually(lambda: status(xapp, CONTROL_SIGNAL, cells.policy_id) == "ENFORCED")


def test_the_loop_outlasts_onaps_policy_management_service(services, cells):
    _, xapp = services
    for type_id in xapp.json(A1):
        assert isinstance(xapp.json(f"{A1}/{type_id}")["policySchema"], dict)
    own = sla_target(guaDlThptPerSlice=60_000)
    assert [xapp.http.put(path(SLA_TARGET), json=own).status_code for _ in range(2)] == [201, 200]

    for _ in range(2):  # each supervision finds a policy that it does not know, and starts over
        assert cells.policy_id in xapp.json(f"{A1}/{CONTROL_SIGNAL}/policies")
        delete_all(xapp)
        put(xapp, SLA_TARGET, own)
        cells.rounds(3)

    cells.learned(9)
    assert status(xapp, SLA_TARGET) == status(xapp, CONTROL_SIGNAL, cells.policy_id) == "ENFORCED"


def test_it_polls_when_notifications_are_lost(site):
    xapp = site.xapp().start()
    nowhere = f"http://127.0.0.1:{xapp.port}/nothing-here"
    rapp = site.rapp(xapp, "--public-url", nowhere).start().wait()

    with connected(xapp.wait(), Steered(rapp)) as cells:
        cells.rounds(10)
        cells.learned(10)

    assert xapp.metric("tandem_xapp_notifications_total", result="delivered") == 0


def test_a_notification_without_the_secret_is_refused(cells):
    status_ = {"enforceStatus": "ENFORCED"}

    assert (
        cells.rapp.http.post(f"/notifications/guess/{cells.name}", json=status_).status_code == 404
    )
