"""The DU's log and the operator's table are followed as they change."""

import asyncio
import os
from pathlib import Path

import pytest

from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.messages import UeKey
from tandem_ric.xapp.southbound.ocudu import ue_sources
from tandem_ric.xapp.state.ue_slices import UeSlices

FIXTURES = Path(__file__).parents[1] / "fixtures/ocudu"
CONFIG = read_config([FIXTURES / "du.yml"])
LOG = (FIXTURES / "f1ap.log").read_bytes()
RELEASE, STOP = LOG.index(b"UEContextReleaseCommand"), LOG.index(b"Stopping...")
# The first UE, by its ids before and after it attaches again.
KEYS = UeKey(None, None, 0, True), UeKey(None, None, 3, True)
A, B, UNASSIGNED = 0, 1, 3
OTHER_LINES = b"2027-01-10T07:27:06.706971 [MAC     ] [D] DL PDU\n" * 20_000


@pytest.fixture(autouse=True)
def _poll_often(monkeypatch):
    monkeypatch.setattr(ue_sources, "POLL_S", 0.005)


class Follower:
    """Follows files while a script runs. `seen` has each answer that `locate` gave meanwhile."""

    def __init__(self, f1ap_log=None, ue_file=None):
        self._ue_slices, self._paths, self.seen = UeSlices(CONFIG), (f1ap_log, ue_file), []

    def run(self, script):
        async def main():
            task = asyncio.create_task(ue_sources.follow_ue_sources(self._ue_slices, *self._paths))
            await script()
            assert not task.done()

        asyncio.run(main())

    def slices(self):
        self.seen.append([index for _, index in self._ue_slices.locate(KEYS)])
        return self.seen[-1]

    async def until(self, holds):
        async with asyncio.timeout(60):
            while not holds():  # noqa: ASYNC110
                await asyncio.sleep(0)

    async def gives(self, *indices):
        await self.until(lambda: self.slices() == list(indices))


def test_a_log_that_appears_grows_and_begins_anew(tmp_path, caplog):
    path = tmp_path / "du.log"
    follower = Follower(f1ap_log=path)

    async def script():
        await follower.until(lambda: "No such file" in caplog.text)
        path.write_bytes(LOG[:RELEASE])
        await follower.gives(A, UNASSIGNED)
        with path.open("ab") as file:
            file.write(LOG[RELEASE:STOP])
        await follower.gives(UNASSIGNED, A)
        # The next run's log is already longer than the last one's.
        path.write_bytes(b"another run\n" + LOG[:RELEASE] + b"\n" + OTHER_LINES)
        await follower.gives(A, UNASSIGNED)
        os.truncate(path, 1000)
        await follower.gives(UNASSIGNED, UNASSIGNED)
        path.write_bytes(LOG[:STOP])
        await follower.gives(UNASSIGNED, A)
        path.unlink()
        await follower.gives(UNASSIGNED, UNASSIGNED)

    follower.run(script)


def test_a_long_log_leaves_the_loop_free_and_only_its_end_counts(tmp_path):
    path = tmp_path / "du.log"
    path.write_bytes(b"".join([LOG[:RELEASE], b"\n", OTHER_LINES * 4, LOG[RELEASE:STOP]]))
    follower = Follower(f1ap_log=path)
    follower.run(lambda: follower.gives(UNASSIGNED, A))
    assert len(follower.seen) > 50
    assert [A, UNASSIGNED] not in follower.seen


def test_a_pipe_is_not_opened(tmp_path, caplog):
    os.mkfifo(path := tmp_path / "du.log")
    follower = Follower(f1ap_log=path)
    follower.run(lambda: follower.until(lambda: "not a regular file" in caplog.text))


def test_a_bad_or_missing_table_leaves_the_last_good_one(tmp_path, caplog):
    path, draft = tmp_path / "ues.csv", tmp_path / "draft"
    follower = Follower(ue_file=path)

    def save(rows):
        draft.write_text(f"f1ap_id,slice\n{rows}")
        draft.replace(path)

    async def script():
        save("0,2-000002")
        await follower.gives(B, UNASSIGNED)
        save("0,1-000001\n3,9")
        await follower.until(lambda: "line 3: slice: the gNB has no 9" in caplog.text)
        caplog.clear()
        path.unlink()
        await follower.until(lambda: "No such file" in caplog.text)
        assert follower.slices() == [B, UNASSIGNED]
        save("3,1-000001")
        await follower.gives(UNASSIGNED, A)

    follower.run(script)


def test_with_no_files_it_still_runs():
    Follower().run(lambda: asyncio.sleep(0.02))
