"""What each released format stored must open whole. Fixtures are added, and never made again."""

import pytest

from support.nodes import connected
from support.policies import status
from support.services import ROOT, eventually, tandem
from tandem_ric.interfaces import recording
from tandem_ric.interfaces.a1.types import ALLOCATION, CONTROL_SIGNAL, SLA_TARGET, TAIL_SLA
from tandem_ric.interfaces.sdl.records import FORMAT

FOLDERS = [ROOT / "tests" / "fixtures" / f"format-{version}" for version in range(1, FORMAT + 1)]
every_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


@every_format
def test_policies_overrides_learner_state_and_a_model(site, folder):
    assert tandem("state", "import", folder / "state.zip", **site.settings).returncode == 0
    xapp = site.xapp().start()
    rapp = site.rapp(xapp, "--signals", "olas").start().wait()

    with connected(xapp.wait()) as cells:
        cell = eventually(lambda: rapp.json("/v1/nodes/test/cells/1"))
        cells.rounds(1)

        assert (cell["rounds"], cell["highest"], cell["unreadable_state"]) == (20, [3, 2], None)
        assert any(cell["beliefs"]["uplink"]["mean"])
        assert [status(xapp, t) for t in (SLA_TARGET, TAIL_SLA, ALLOCATION)] == ["ENFORCED"] * 3
        assert status(xapp, CONTROL_SIGNAL) == "SCOPE_NOT_APPLICABLE"  # a pin for another node
        assert xapp.json("/v1/models")["serving"] == 1


@every_format
def test_a_recording(folder):
    header, steps = recording.read_recording(folder / "recording")

    assert header.node_id == "five-slices"
    assert steps["quota_prbs"].sum(axis=3).tolist() == [[[100], [100]]] * 10
