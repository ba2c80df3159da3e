"""One contract, for both back ends."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import redis

from support.services import Redis, eventually, free_ports
from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl import Namespace, SdlError, open_sdl

HERE, THERE = Namespace.POLICIES, Namespace.MODELS


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path):
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else None
    return lambda: closing(open_sdl(url, tmp_path))


@pytest.fixture
def sdl(connect):
    with connect() as sdl:
        yield sdl


def test_values_come_back_whole_on_another_connection(sdl, connect):
    values = {"a": b"\x00\xff", "empty": b"", "*?[é] {x},'": b"1"}

    sdl.write(HERE, values, durable=True)

    with connect() as other:
        assert other.get_all(HERE) == other.get(HERE, [*values, "absent"]) == values
        assert other.get_all(THERE) == other.get(HERE, []) == {}


def test_none_deletes(sdl):
    sdl.write(HERE, {"a": b"1", "b": b"2"})

    sdl.write(HERE, {"a": None, "never there": None})

    assert sdl.get_all(HERE) == {"b": b"2"}


@pytest.mark.parametrize(
    ("expect", "holds"),
    [
        ({"a": b"1", "b": None, "empty": b""}, True),
        ({"a": b"2"}, False),
        ({"a": None}, False),
        ({"b": b""}, False),
        ({"empty": None}, False),
    ],
)
def test_a_conditional_write_is_all_or_nothing(sdl, expect, holds):
    before = {"a": b"1", "empty": b""}
    sdl.write(HERE, before)

    assert sdl.write(HERE, {"a": None, "c": b"3"}, expect=expect) is holds

    assert sdl.get_all(HERE) == ({"empty": b"", "c": b"3"} if holds else before)


def test_only_keys_given_an_expiry_vanish(sdl):
    sdl.write(HERE, {"renewed for good": b"0"}, expiry_s={"renewed for good": 0.05})
    sdl.write(HERE, {"lease": b"1", "renewed for good": b"2"}, expiry_s={"lease": 0.05})

    eventually(lambda: "lease" not in sdl.get_all(HERE))

    assert sdl.get_all(HERE) == {"renewed for good": b"2"}
    assert sdl.write(HERE, {"lease": b"3"}, expect={"lease": None})


def test_racing_writers_lose_no_update(sdl, connect):
    def add_twenty(_):
        with connect() as own:
            for _ in range(20):
                while True:
                    was = own.get(HERE, ["n"]).get("n")
                    if own.write(HERE, {"n": b"%d" % (int(was or 0) + 1)}, expect={"n": was}):
                        break

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_twenty, range(4)))

    assert sdl.get(HERE, ["n"]) == {"n": b"80"}


def test_redis_keys_and_events_have_the_o_ran_sc_layout(redis_server, tmp_path):
    with redis.Redis(port=redis_server.port) as plain, plain.pubsub() as events:
        events.subscribe("{tandem_policies},changes")
        events.get_message(timeout=30)

        open_sdl(redis_server.url, tmp_path).write(HERE, {"a": b"1", "b": b"2"})

        assert plain.get("{tandem_policies},a") == b"1"
        assert events.get_message(timeout=30)["data"] == b"a___b"


def test_the_first_call_after_a_redis_restart_works(redis_server, tmp_path):
    sdl = open_sdl(redis_server.url, tmp_path)
    sdl.write(HERE, {"a": b"1"}, durable=True)

    redis_server.kill()
    redis_server.start().wait()
    eventually(lambda: "Ready to accept" in redis_server.log.read_text().rpartition("DB loaded")[2])

    assert sdl.get_all(HERE) == {"a": b"1"}


def test_an_absent_redis_is_an_sdl_error_without_the_password(tmp_path):
    sdl = open_sdl(f"redis://:hunter2@127.0.0.1:{free_ports()}", tmp_path)

    with pytest.raises(SdlError, match="refused") as error:
        sdl.get(HERE, ["a"])

    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://:hunter2@localhost",
        "redis://:hunter2@localhost:port",
        "redis://localhost?x=hunter2",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url, tmp_path):
    with pytest.raises(InputError, match="--sdl") as error:
        open_sdl(url, tmp_path)

    assert "hunter2" not in str(error.value)


def test_a_file_that_is_not_a_database_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "sdl.sqlite"
    file.write_text("my notes " * 100)

    with pytest.raises(InputError, match=r"sdl\.sqlite: .*not a database"):
        open_sdl(None, tmp_path)

    assert file.read_text() == "my notes " * 100


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu", "allkeys-random"])
def test_a_redis_that_evicts_any_key_is_refused_even_without_config(site, tmp_path, policy):
    options = "--maxmemory-policy", policy, "--rename-command", "CONFIG", ""
    server = site.own(Redis(tmp_path, *options)).start().wait()

    with pytest.raises(InputError, match=f"{policy}.*set maxmemory-policy to noeviction"):
        open_sdl(server.url, tmp_path)


@pytest.mark.parametrize(
    "options", [("--maxmemory-policy", "volatile-lru"), ("--rename-command", "INFO", "")]
)
def test_a_redis_that_is_not_known_to_evict_lasting_keys_is_used(site, tmp_path, options):
    sdl = open_sdl(site.own(Redis(tmp_path, *options)).start().wait().url, tmp_path)

    sdl.write(HERE, {"a": b"1"}, durable=True)

    assert sdl.get_all(HERE) == {"a": b"1"}


def test_an_evicting_redis_that_starts_late_is_refused_until_it_is_set_right(site, tmp_path):
    server = site.own(Redis(tmp_path, "--maxmemory-policy", "allkeys-lru"))
    sdl = open_sdl(server.url, tmp_path)
    server.start().wait()

    for call in (lambda: sdl.get_all(HERE), lambda: sdl.write(HERE, {"a": b"1"})):
        with pytest.raises(SdlError, match="maxmemory-policy"):
            call()
    with redis.Redis(port=server.port) as plain:
        plain.config_set("maxmemory-policy", "noeviction")

    assert sdl.write(HERE, {"a": b"1"}, expect={"a": None})
