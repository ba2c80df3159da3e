"""REST for a gNB's UEs and their slices."""

import asyncio
import logging
from pathlib import Path

import httpx
import pytest
from fastapi import FastAPI

from tandem_ric.interfaces.http.problems import add_error_handlers
from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.messages import UeKey
from tandem_ric.xapp.api.ues import ue_routes
from tandem_ric.xapp.state.ue_slices import UeSlices

CONFIG = read_config([Path(__file__).parents[1] / "fixtures/ocudu/du.yml"])
KEYS = UeKey(0, 0x4601, None, True), UeKey(0, 0x4602, None, True)


class Api:
    def __init__(self):
        self.ue_slices, self.app = UeSlices(CONFIG), FastAPI()
        add_error_handlers(self.app)
        self.app.include_router(ue_routes(CONFIG.node_id, self.ue_slices))

    def call(self, method, path, body=None, node_id=CONFIG.node_id):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(self.app), base_url="http://xapp")
        return asyncio.run(client.request(method, f"/v1/nodes/{node_id}/{path}", json=body))


def test_an_entry_moves_a_ue_out_of_unassigned(caplog):
    caplog.set_level(logging.INFO, "tandem_ric.audit")
    api = Api()
    assert api.call("GET", "ues").json() == []
    api.ue_slices.locate(KEYS)
    stored = api.call("PUT", "ue-slices", [{"rnti": "0x4601", "slice": "2-000002"}]).json()
    assert stored == api.call("GET", "ue-slices").json() == [{"rnti": 17921, "slice": "2-000002"}]
    assert "set the slices of 1 UEs on node gnb-411-0" in caplog.text
    assert api.ue_slices.locate(KEYS) == [(0, 1), (0, 3)]
    placed, unassigned = api.call("GET", "ues").json()
    assert placed == {
        "rnti": 17921, "f1ap_id": None, "cell": 0x66C000, "pci": 1, "slice": "2-000002",
        "source": "rest", "reason": None,
    }  # fmt: skip
    assert (unassigned["slice"], unassigned["source"]) == (None, None)
    assert "neither in the F1AP log" in unassigned["reason"]
    assert api.call("PUT", "ue-slices", []).json() == []
    assert api.ue_slices.locate(KEYS) == [(0, 3), (0, 3)]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"rnti": 2, "slice": "7"}, "body.1: slice: the gNB has no 7"),
        ({"rnti": 1, "slice": "1-000001"}, "body.1: names the same UE as body.0"),
        ({"rnti": True, "slice": "0"}, "body.1.rnti"),
        ({"rnti": 2, "slice": None}, "body.1.slice"),
        ({"slice": "0"}, "needs rnti or f1ap_id"),
        ({"rnti": 2, "slice": "0", "imsi": "1"}, "body.1.imsi"),
    ],
)
def test_a_bad_entry_changes_nothing(entry, cause):
    api = Api()
    reply = api.call("PUT", "ue-slices", [{"rnti": 1, "slice": "0"}, entry])
    assert reply.status_code == 400
    assert cause in reply.json()["detail"]
    assert api.call("GET", "ue-slices").json() == []


def test_other_nodes_have_no_such_routes():
    api = Api()
    for method, path in (("GET", "ues"), ("GET", "ue-slices"), ("PUT", "ue-slices")):
        assert api.call(method, path, [], node_id="other").status_code == 404
    assert "/v1/nodes/{node_id}/ue-slices" in api.app.openapi()["paths"]
