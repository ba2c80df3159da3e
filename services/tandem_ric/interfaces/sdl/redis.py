"""The SDL on Redis, with the key and event layout of O-RAN SC's SDL (ricsdl 3.1.3)."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from tandem_ric.interfaces.sdl.base import Changes, EvictionError, Namespace, SdlError

log = logging.getLogger(__name__)

SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel")
# The group that lists a namespace's keys, since SCAN would walk every other namespace too.
INDEX = "keys"
# Each write publishes the keys that it changed here.
CHANNEL = "changes"
# Chosen: far above a call's time, and below the 5 s for which a roster entry lives.
_TIMEOUT_S = 2.0
# Half of `_TIMEOUT_S`, so that WAIT returns before the socket times out.
_REPLICA_WAIT_MS = 1000
# How often the eviction policy is read, since Redis may start after Tandem, be reconfigured, or
# fail over to a server with other settings. Chosen: one INFO a second is a negligible load.
_RECHECK_S = 1.0
# Each command is tried once: a conditional write that is sent again after a lost reply would
# report that it failed. The pool already replaces connections that died while idle.
_OPTIONS: dict[str, Any] = {
    "socket_timeout": _TIMEOUT_S,
    "socket_connect_timeout": _TIMEOUT_S,
    "retry": Retry(NoBackoff(), 0),
}

# KEYS: the index, the keys to check, the keys to change. ARGV: the channel, the event, the number
# of checks, (exists, value) per check, and (short key, lifetime in ms, value) per change, where a
# lifetime of 0 is endless and -1 deletes.
_WRITE = """
local checks, at = tonumber(ARGV[3]), 4
for k = 2, checks + 1 do
    if redis.call('GET', KEYS[k]) ~= (ARGV[at] == '1' and ARGV[at + 1]) then return 0 end
    at = at + 2
end
for k = checks + 2, #KEYS do
    local lifetime = tonumber(ARGV[at + 1])
    if lifetime < 0 then
        redis.call('DEL', KEYS[k])
        redis.call('SREM', KEYS[1], ARGV[at])
    else
        redis.call('SET', KEYS[k], ARGV[at + 2])
        redis.call('SADD', KEYS[1], ARGV[at])
        if lifetime > 0 then redis.call('PEXPIRE', KEYS[k], lifetime) end
    end
    at = at + 3
end
redis.call('PUBLISH', ARGV[1], ARGV[2])
return 1
"""


def _sentinels(url: str) -> tuple[Sentinel, str, dict[str, Any]]:
    """Read redis+sentinel://[user:password@]host:port,host:port/master[?option=value].

    Returns:
        The sentinels, the master's name, and the options for connections to it.
    """
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    options = _OPTIONS | parse_url(f"redis://{credentials}{at}?{parts.query}")  # type: ignore[no-untyped-call]
    options["ssl"] = parts.scheme.startswith("rediss")
    sentinel_options = {name: value for name, value in options.items() if name != "db"}
    # 26379 is Sentinel's default port.
    sentinels = Sentinel(
        [(a.hostname or "", a.port or 26379) for a in addresses], sentinel_kwargs=sentinel_options
    )
    return sentinels, parts.path.strip("/"), options


@contextmanager
def _as_sdl_error() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise SdlError(f"Redis: {error}") from error


def _redis_key(namespace: Namespace, key: str) -> str:
    return f"{{{namespace}}},{key}"


class RedisSdl:
    """An `Sdl` on one Redis server, or on a master that is found through Sentinel."""

    def __init__(self, url: str, *, for_export: bool = False) -> None:
        self._for_export = for_export
        self._count_replicas: Callable[[], int] | None = None
        if "+sentinel" in urlsplit(url).scheme:
            sentinels, master, options = _sentinels(url)
            self._redis: Any = sentinels.master_for(master, **options)
            self._count_replicas = lambda: max(len(sentinels.discover_slaves(master)), 1)
        else:
            self._redis = redis.Redis.from_url(url, **_OPTIONS)
        self._redis.connection_pool.make_connection()  # refuses unknown options without connecting
        self._check_due_at_s = 0.0
        self._has_warned = False

    def check_eviction(self) -> None:
        """Raise `EvictionError` if Redis may evict keys that have no expiry.

        An export is only warned, since it is the way to leave such a Redis.
        """
        with _as_sdl_error():
            try:
                # Hosted services disable CONFIG GET.
                policy = self._redis.info("memory").get("maxmemory_policy")
            except redis.ResponseError:  # an ACL denies INFO, or it was renamed
                policy = None
        if policy is None and not self._has_warned:
            self._has_warned = True
            log.warning("Redis's INFO does not tell its maxmemory-policy, which must be noeviction")
        evicts = policy and policy.startswith("allkeys-")
        if evicts and self._for_export and not self._has_warned:
            self._has_warned = True
            log.warning(
                "Redis has maxmemory-policy %s, so the export lacks any keys that it has dropped; "
                "to use this Redis, set maxmemory-policy to noeviction",
                policy,
            )
        if evicts and not self._for_export:
            self._check_due_at_s = 0.0
            raise EvictionError(
                f"Redis has maxmemory-policy {policy}, so it drops stored policies when it is "
                "full; set maxmemory-policy to noeviction"
            )
        self._check_due_at_s = time.monotonic() + _RECHECK_S

    def _check_if_due(self) -> None:
        if time.monotonic() >= self._check_due_at_s:
            self.check_eviction()

    def get(self, namespace: Namespace, keys: Collection[str]) -> dict[str, bytes]:
        self._check_if_due()
        with _as_sdl_error():
            values = self._redis.mget([_redis_key(namespace, key) for key in keys]) if keys else []
        return {key: value for key, value in zip(keys, values, strict=True) if value is not None}

    def get_all(self, namespace: Namespace) -> dict[str, bytes]:
        with _as_sdl_error():
            keys = [key.decode() for key in self._redis.smembers(_redis_key(namespace, INDEX))]
        found = self.get(namespace, keys)
        if expired := dict.fromkeys(key for key in keys if key not in found):
            self.write(namespace, expired, expect=expired)
        return found

    def write(
        self,
        namespace: Namespace,
        changes: Changes,
        *,
        expect: Changes | None = None,
        expiry_s: Mapping[str, float] | None = None,
        durable: bool = False,
    ) -> bool:
        if durable:
            self.check_eviction()
        else:
            self._check_if_due()
        expect, expiry_s = expect or {}, expiry_s or {}
        names = [_redis_key(namespace, key) for key in (INDEX, *expect, *changes)]
        # O-RAN SC's SDL separates the events in one message by three underscores.
        arguments: list[object] = [_redis_key(namespace, CHANNEL), "___".join(changes), len(expect)]
        for value in expect.values():
            arguments += int(value is not None), value or b""
        for key, value in changes.items():
            lifetime_ms = -1 if value is None else round(1000 * expiry_s.get(key, 0))
            arguments += key, lifetime_ms, value or b""
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.eval(_WRITE, len(names), *names, *arguments)
        with _as_sdl_error():
            # Sentinel may promote any replica, even while the old master still takes writes.
            replicas = self._count_replicas() if durable and self._count_replicas else 0
            if replicas:
                pipeline.wait(replicas, _REPLICA_WAIT_MS)
            written, *confirmed = pipeline.execute()
        if written and sum(confirmed) < replicas:
            self._redis.connection_pool.disconnect(inuse_connections=False)  # find the master anew
            raise SdlError(f"Redis: {sum(confirmed)} of {replicas} replicas confirmed the write")
        return bool(written)

    def close(self) -> None:
        self._redis.close()
