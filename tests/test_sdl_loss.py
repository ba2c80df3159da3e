"""What a Redis loses under running services is written back."""

import asyncio
import itertools
import json
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import redis
import safetensors.numpy

from support.nodes import connected, ticking
from support.policies import delete_all, path, put, sla_target, status
from support.services import A1, ROOT, Redis, Site, eventually, free_ports, tandem
from tandem_ric.interfaces.a1.types import SLA_TARGET
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.interfaces.sdl.archive import read_archive
from tandem_ric.interfaces.sdl.records import unpack_row
from tandem_ric.interfaces.sdl.writers import WRITERS
from tandem_ric.models import shipped_model
from tandem_ric.rapp.storage.overrides_copy import OverridesCopy
from tandem_ric.xapp.state.policy import PolicyRecord, policy_key, split_key
from tandem_ric.xapp.state.policy_index import PolicyIndex
from tandem_ric.xapp.storage import policy_copy
from tandem_ric.xapp.storage.models import ModelStore
from tandem_ric.xapp.storage.policies import PolicyStore

CELL = "/v1/nodes/test/cells/1"
FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1" / "state.zip"


@contextmanager
def on_redis(folder):
    server = Redis(folder)
    with Site(folder, server.url) as site, redis.Redis(port=server.port) as site.plain:
        site.server = site.own(server).start().wait()
        site.sdl = open_sdl(server.url, folder)
        yield site


@pytest.fixture
def site(tmp_path):
    with on_redis(tmp_path) as site:
        yield site


@pytest.fixture(scope="module")
def _pair(tmp_path_factory):
    with on_redis(tmp_path_factory.mktemp("pair")) as site:
        site.xapps = [site.xapp().start(), site.xapp().start()]
        yield site


@pytest.fixture
def pair(_pair):
    """Two xApps on one Redis, with no policies."""
    for xapp in _pair.xapps:
        xapp.wait()
    yield _pair
    delete_all(_pair.xapps[0])


@contextmanager
def paused(service):
    service.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        service.process.send_signal(signal.SIGCONT)


def back_up(site):
    """Copy Redis's files, and return what restarts it from that copy."""
    server = site.server
    home, copy = server.log.parent, site.folder / "backup"

    def restart(source, target):
        server.kill()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)
        server.start().wait()
        eventually(lambda: not site.plain.info("persistence")["loading"])

    restart(home, copy)
    return lambda: restart(copy, home)


def guarantee(xapp, sst, kbps):
    put(xapp, SLA_TARGET, sla_target(sst, guaDlThptPerSlice=kbps), str(sst))


def rate(policy):
    return policy["sliceSlaObjectives"]["guaDlThptPerSlice"]


def served(xapp):
    names = xapp.wait().json(f"{A1}/{SLA_TARGET}/policies")
    return {int(name): rate(xapp.json(path(SLA_TARGET, name))) for name in names}


def stored(sdl):
    return {
        int(split_key(key)[1]): rate(PolicyRecord.from_bytes(key, data).policy)
        for key, data in sdl.get_all(Namespace.POLICIES).items()
        if key.startswith("policy/")
    }


def assert_all_have(site, rates):
    eventually(lambda: stored(site.sdl) == rates)
    assert [served(xapp) for xapp in site.xapps] == [rates] * len(site.xapps)
    assert stored(site.sdl) == rates


def test_after_flushall_policies_stay_in_force_and_outlast_a_restart(site):
    xapp = site.xapp().start().wait()
    guarantee(xapp, 1, 5000)
    with connected(xapp) as cells:
        cells.run(2)  # the second report shows that the first control was applied

        site.plain.flushall()

        with ticking(cells):
            assert status(xapp, SLA_TARGET, "1") == "ENFORCED"
    assert "lost policy changes; writing back 1 put and 0 deleted" in xapp.log.read_text()
    xapp.kill()
    assert served(xapp.start()) == {1: 5000}


def test_an_older_redis_gets_the_later_puts_and_deletions(pair):
    here, there = pair.xapps
    for sst in (1, 2, 3):
        guarantee(here, sst, 10)
    restore = back_up(pair)
    guarantee(here.wait(), 1, 11)
    there.wait().http.delete(path(SLA_TARGET, "2"))
    for kbps in range(40):
        guarantee(there, 4, kbps)

    restore()

    assert_all_have(pair, {1: 11, 3: 10, 4: 39})


@pytest.mark.parametrize("is_flushed", [False, True])
def test_a_deletion_holds_for_a_replica_that_missed_many_writes(pair, is_flushed):
    here, there = pair.xapps
    guarantee(there, 1, 10)
    with paused(there):
        here.http.delete(path(SLA_TARGET, "1"))
        for kbps in range(40):
            guarantee(here, 2, kbps)
        if is_flushed:
            pair.plain.flushall()
            eventually(lambda: stored(pair.sdl))

    assert_all_have(pair, {2: 39})


def test_changes_hold_when_a_replica_that_missed_them_writes_back_first(pair):
    here, there = pair.xapps
    for sst in (1, 2, 3, 4):
        guarantee(there, sst, 10)
    with paused(there):
        here.http.delete(path(SLA_TARGET, "1"))
        guarantee(here, 2, 11)
        here.process.send_signal(signal.SIGSTOP)
        pair.plain.flushall()
    with paused(here):
        there.wait().http.delete(path(SLA_TARGET, "3"))
        for kbps in range(40):
            guarantee(there, 4, kbps)

    assert_all_have(pair, {2: 11, 4: 39})


def other_model():
    data = shipped_model()
    header_end = 8 + int.from_bytes(data[:8], "little")
    metadata = json.loads(data[8:header_end])["__metadata__"]
    return safetensors.numpy.save(
        {n: a / 2 for n, a in safetensors.numpy.load(data).items()}, metadata
    )


def test_what_a_new_replica_stores_in_the_emptied_redis_is_kept_too(site):
    old = site.xapp().start().wait()
    for sst in (1, 2):
        guarantee(old, sst, 10)
    old.http.post("/v1/models", content=shipped_model())
    old.http.put("/v1/models/active", json={"version": 1})
    with paused(old):
        site.plain.flushall()
        new = site.xapp().start().wait()
        for sst in (2, 3):
            guarantee(new, sst, 20)
        new.http.post("/v1/models", content=other_model())
    site.xapps = [old, new]

    assert_all_have(site, {1: 10, 2: 20, 3: 20})
    eventually(lambda: new.json("/v1/models")["serving"] == 1)
    files = site.sdl.get(Namespace.MODELS, ["model/1", "model/2"])
    assert files == {"model/1": shipped_model(), "model/2": other_model()}


def test_published_models_and_their_activations_are_written_back(pair):
    here, there = pair.xapps
    here.http.post("/v1/models", content=shipped_model())
    restore = back_up(pair)
    here.wait().http.post("/v1/models", content=other_model())
    for version in (1, 2):
        here.http.put("/v1/models/active", json={"version": version})
    before = eventually(lambda: (seen := there.wait().json("/v1/models"))["serving"] == 2 and seen)

    restore()
    assert here.wait().json("/v1/models") == before
    with paused(here):
        eventually(lambda: there.wait().json("/v1/models") == before)
        pair.plain.flushall()
        assert there.json("/v1/models") == before

    assert pair.sdl.get(Namespace.MODELS, ["model/2"]) == {"model/2": other_model()}
    assert "writing back 2 of 2 published, with model 2 active" in there.log.read_text()
    assert here.wait().http.post("/v1/models/rollback").json() == {"version": 1}


def test_state_from_an_import_is_written_back_though_nothing_has_changed_it(site):
    assert tandem("state", "import", FORMAT_1, **site.settings).returncode == 0

    def lasting():
        values = {k: v for namespace in Namespace for k, v in site.sdl.get_all(namespace).items()}
        return {k: v for k, v in values.items() if k.startswith(("policy/", "model/", "orders/"))}

    before, xapp = lasting(), site.xapp().start()
    rapp = site.rapp(xapp).start().wait()
    with connected(xapp.wait()) as cells:
        cells.rounds(1)

        site.plain.flushall()

        eventually(lambda: lasting() == before)
        assert eventually(lambda: rapp.json(CELL))["highest"] == [3, 2]
        assert xapp.json("/v1/models")["serving"] == 1


def test_state_with_no_version_vector_is_served_from_a_full_redis_and_gets_one_later(site):
    assert tandem("state", "import", FORMAT_1, **site.settings).returncode == 0
    contents, index = read_archive(FORMAT_1), PolicyIndex()
    policies, models = (
        PolicyStore(site.sdl, index, 0.95, lambda _: None),
        ModelStore(site.sdl, lambda _: None),
    )
    overrides = OverridesCopy(site.sdl)
    stored_in = [namespace for namespace, values in contents.items() if values]

    async def read():
        await policies.refresh()
        await models.refresh()
        assert index.policies.keys() == {k for k in contents[Namespace.POLICIES] if "policy/" in k}
        assert models.version == 1
        stored = overrides.get(["orders/test"])
        assert stored["orders/test"] == contents[Namespace.LEARNERS]["orders/test"]
        return [bool(site.sdl.get(namespace, [WRITERS])) for namespace in stored_in]

    site.plain.config_set("maxmemory", 1)
    assert asyncio.run(read()) == [False] * 3
    site.plain.config_set("maxmemory", 0)
    assert asyncio.run(read()) == [True] * 3


def test_after_flushall_under_up_another_scenario_still_starts_afresh(site):
    def up(ues, *run):
        file = site.folder / "my.toml"
        slices = f'[[slices]]\nname = "a"\nsst = 1\napplication = "download"\nues = {ues}\n'
        file.write_text(f'name = "test"\n{slices}')
        done = tandem("up", file, *run, "--port", free_ports(4), "--json", **site.settings)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(up, 2, "--ticks", 60)
        eventually(lambda: first.done() or saved_rounds(site), 120)
        record = site.sdl.get(Namespace.LEARNERS, ["scenario/test"])["scenario/test"]

        site.plain.flushall()

        first.result()
    assert site.sdl.get(Namespace.LEARNERS, ["scenario/test"]) == {"scenario/test": record}
    assert saved_rounds(site)
    assert "inherited" not in up(3, "--ticks", 10, "--speed", "max")


def test_an_evicting_redis_is_exported_with_a_warning_and_not_imported_into(site):
    assert tandem("state", "import", FORMAT_1, **site.settings).returncode == 0
    site.plain.config_set("maxmemory-policy", "allkeys-lru")

    done = tandem("state", "export", site.folder / "backup.zip", **site.settings)

    assert done.returncode == 0
    assert done.stderr.count("allkeys-lru, so the export lacks any keys that it has dropped") == 1
    assert read_archive(site.folder / "backup.zip") == read_archive(FORMAT_1)
    assert tandem("state", "import", FORMAT_1, **site.settings).returncode == 2


def saved_rounds(site):
    state = [(k, v) for k, v in site.sdl.get_all(Namespace.LEARNERS).items() if "state/" in k]
    return state and unpack_row(*state[0])["cell.rounds"]


@pytest.mark.parametrize("loss", ["empty", "older"])
def test_overrides_and_learner_state_are_written_back_among_rapp_replicas(site, loss):
    xapp = site.xapp().start()
    rapps = [site.rapp(xapp).start().wait()]
    with connected(xapp.wait()) as cells:
        cells.rounds(2)
        rapps[0].http.post(f"{CELL}/pin", json={"levels": [1, 1]})
        eventually(lambda: saved_rounds(site) == 2)
        lose = back_up(site) if loss == "older" else site.plain.flushall
        rapps[0].kill()
        rapps = [site.rapp(xapp).start(), site.rapp(xapp).start()]
        for rapp in rapps:
            eventually(lambda r=rapp: r.wait().json(CELL))
        assert rapps[0].http.post(f"{CELL}/pin", json={"levels": [2, 3]}).is_success
        cells.run(60)  # outlasts the first rApp's signal
        cells.rounds(1)
        eventually(lambda: saved_rounds(site) == 9)
        eventually(lambda: all(rapp.json(CELL)["rounds"] == 9 for rapp in rapps))

        lose()

        eventually(lambda: saved_rounds(site) == 9)
        log = "".join(rapp.log.read_text() for rapp in rapps)
        assert "lost the overrides of 1 node(s)" in log
        assert "lost node test's learner state" in log
        for rapp in rapps:
            rapp.kill()
        restarted = rapps[0].start().wait()
        cell = eventually(lambda: restarted.json(CELL))
        assert (cell["mode"], cell["levels"], cell["rounds"]) == ("pinned", [2, 3], 9)


def test_an_evicting_redis_is_refused_and_what_it_dropped_is_written_back(site):
    xapp = site.xapp().start().wait()
    guarantee(xapp, 1, 10)

    site.plain.config_set("maxmemory-policy", "allkeys-lru")

    refusal = xapp.http.put(path(SLA_TARGET, "2"), json=sla_target(2, guaDlThptPerSlice=1))
    assert (refusal.status_code, "to noeviction" in refusal.text) == (503, True)
    eventually(lambda: "maxmemory-policy allkeys-lru" in xapp.http.get("/readyz").text)
    assert "set maxmemory-policy to noeviction" in xapp.log.read_text()
    second = site.xapp().start()
    assert second.process.wait(120) == 2
    assert "set maxmemory-policy to noeviction" in second.log.read_text()

    site.plain.delete(f"{{{Namespace.POLICIES}}},{policy_key(SLA_TARGET, '1')}")
    site.plain.config_set("maxmemory-policy", "noeviction")

    assert served(xapp) == stored(site.sdl) == {1: 10}


@pytest.mark.parametrize("seed", range(12))
def test_replicas_that_lag_agree_on_the_last_changes_after_each_loss(tmp_path, monkeypatch, seed):
    rng, clock, sdl = random.Random(seed), itertools.count(10**6), open_sdl(None, tmp_path)
    monkeypatch.setattr(policy_copy, "timestamp", lambda: str(next(clock)))
    monkeypatch.setattr("tandem_ric.xapp.storage.policies._MOST_PER_WRITE", rng.choice([1, 1000]))
    indexes, backups, wanted = [PolicyIndex() for _ in range(3)], [{}], {}
    stores = [PolicyStore(sdl, index, 0.95, lambda _: None) for index in indexes]

    async def change():
        store, sst, now = rng.choice(stores), rng.randrange(3), next(clock)
        key, policy = policy_key(SLA_TARGET, str(sst)), sla_target(sst, guaDlThptPerSlice=now)
        if rng.random() < 0.6:
            await store.put(key, PolicyRecord(policy=policy, updated_by="", updated_at=str(now)))
            wanted[sst] = now
        else:
            await store.delete(key)
            wanted.pop(sst, None)
        backups.append(sdl.get_all(Namespace.POLICIES))

    async def run():
        for _ in range(10):
            for _ in range(rng.randrange(5)):
                await change()
            older = rng.choice([{}, rng.choice(backups), rng.choice(backups[-3:])])
            sdl.write(Namespace.POLICIES, dict.fromkeys(sdl.get_all(Namespace.POLICIES)) | older)
            for _ in range(rng.randrange(3)):
                await change()
            for store in rng.sample(stores, 3) * 2:
                await store.refresh()

            assert stored(sdl) == wanted
            assert indexes[0].policies == indexes[1].policies == indexes[2].policies

    asyncio.run(run())
