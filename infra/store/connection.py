"""The connection to Redis, with our keys' names, the Lua scripts and retries."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.resources import files
from typing import Any, Self
from weakref import WeakValueDictionary

from redis import AuthenticationError, RedisError, ResponseError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel, SentinelConnectionPool
from redis.backoff import ExponentialBackoff, NoBackoff
from redis.exceptions import NoPermissionError, NoScriptError

from evofleet.infra import durations
from evofleet.infra.redaction import redact
from evofleet.infra.redis_url import Address
from evofleet.infra.store.auto_pipeline import AutoPipeline
from evofleet.pipelines.errors import StackError

log = logging.getLogger(__name__)

Argument = bytes | str | int | float
Command = tuple[Any, ...]

FULL = (
    "Redis is full, so work is paused. It goes on when there is room: raise maxmemory, "
    "`evofleet delete` old runs, or shrink the cache with `evofleet cache`."
)
_AWAY = "Redis cannot be reached, so work is paused. It goes on when Redis is back."
BUSY = (
    "Redis is busy with a long script, so work is paused. It goes on when that ends, or after "
    "SCRIPT KILL."
)
BUSY_PAUSE, BUSY_TRIES = 0.1, 600  # seconds between tries, and about a minute of them
BATCH_BYTES = 2**20  # from which a script takes no further item, as it holds up all else
_RETRIES = 60  # about a minute, so that a paid reply outlives a restart of Redis
_SHORT_RETRIES = 25  # about 20 s
_QUIET_RETRIES = 6  # about two seconds
_REMINDER = 30  # seconds between warnings of the same trouble
_INCLUDE = re.compile(r"^-- @include (\w+)\n", re.MULTILINE)
_DURATIONS = "local LEASE, OWNERSHIP, RESPITE = {}, {}, {}\n".format(
    *map(durations.millis, (durations.LEASE, durations.OWNERSHIP, durations.RESPITE))
)
_ONCE = Retry(NoBackoff(), 0)
_warned: dict[str, float] = {}


class _Backoff(ExponentialBackoff):
    """A backoff that warns once Redis has been away for more than a moment."""

    def compute(self, failures: int) -> float:
        if failures > _QUIET_RETRIES:
            _warn(_AWAY)
        return super().compute(failures)


class _Client(Redis):
    """A client that retries above the pool, as a connection's retries stay with a dead master."""

    tries: Retry
    patient: bool

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        return await self.retrying(partial(super().execute_command, *args, **options))

    async def retrying(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        """Return the result of `attempt`, which is repeated while Redis is away or busy."""

        async def unless_refused(error: Exception) -> None:
            if isinstance(error, AuthenticationError):  # which redis-py counts as passing
                raise error

        refusals = 0
        while True:
            try:
                cancellable = partial(_cancellable, attempt)
                return await self.tries.call_with_retry(cancellable, unless_refused)
            except ResponseError as error:
                refusals += 1
                if not is_busy(error) or (refusals >= BUSY_TRIES and not self.patient):
                    raise
                _warn(BUSY)
                await asyncio.sleep(BUSY_PAUSE)


async def _cancellable(attempt: Callable[[], Awaitable[Any]]) -> Any:
    """Return the result of `attempt`, unless the task was cancelled meanwhile.

    redis-py writes under `asyncio.wait_for`, which in Python 3.11 drops a cancellation that comes
    just as the write ends. A service's loop would then outlive SIGTERM.
    """
    task = asyncio.current_task()
    assert task is not None
    before = task.cancelling()
    try:
        return await attempt()
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


class _SentinelPool(SentinelConnectionPool, BlockingConnectionPool):  # type: ignore[misc]
    """A pool that waits for a free connection, where Sentinel's own would raise."""


class Store:
    """A store is a pool of connections to Redis, with the prefix of our keys.

    One that is `patient` waits for a full or busy Redis without end, as a worker with a paid
    result must.
    """

    def __init__(self, address: Address, *, retries: int = _RETRIES, patient: bool = False) -> None:
        options: dict[str, Any] = {
            "max_connections": 256,
            "timeout": None,
            "socket_timeout": 30,
            "socket_connect_timeout": 5,
            "retry": _ONCE,
        } | address.options
        pool: BlockingConnectionPool
        if found := address.sentinels:
            manager = Sentinel(found.hosts, sentinel_kwargs=found.options | {"retry": _ONCE})
            pool = _SentinelPool(found.master, manager, ssl=bool(address.tls), **options)  # type: ignore[no-untyped-call]
        else:
            pool = BlockingConnectionPool(**options)
        client: Any = _Client.from_pool(pool)  # its stubs mix the sync and async signatures
        client.tries = Retry(_Backoff(cap=1, base=0.02), retries)
        client.patient = patient
        self.redis = client
        self.prefix, self._patient = address.prefix, patient
        self._script = cache(
            lambda *names: self.redis.register_script(_DURATIONS + _source(*names))
        )
        self.auto_pipeline = AutoPipeline(self._send)
        self._pipelines = WeakValueDictionary[str, AutoPipeline[Any]]()

    @classmethod
    @asynccontextmanager
    async def open(
        cls, address: Address, *, retries: int = _RETRIES, patient: bool = False
    ) -> AsyncIterator[Self]:
        """Yield a store, and turn Redis's errors into a `StackError` that says what to do."""
        store = cls(address, retries=retries, patient=patient)
        try:
            yield store
        except RedisError as error:
            raise StackError(_explained(error)) from error
        finally:
            for each in (store.auto_pipeline, *store._pipelines.values()):
                each.stop()
            await store.redis.aclose()

    def key(self, name: str) -> str:
        return self.prefix + name

    async def call(self, script: str, *args: Argument, run_keys: str | None = None) -> Any:
        """Run `lua/<script>.lua` on the fleet, or on the run whose keys start with `run_keys`."""
        parts, keys = (("run", script), (run_keys,)) if run_keys else ((script,), ())
        lua = self._script("base", *parts)
        command = ("EVALSHA", lua.sha, 1 + len(keys), self.prefix, *keys, *args)
        while True:
            try:
                return await self.with_room(partial(self.auto_pipeline, command))
            except NoScriptError:
                await self.redis.script_load(lua.script)

    def pipeline(
        self, name: str, send: Callable[[list[Any]], Awaitable[Sequence[Any]]], most: int
    ) -> AutoPipeline[Any]:
        """Return the pipeline that batches the requests of this name. It lives while it is used."""
        return self._pipelines.get(name) or self._pipelines.setdefault(
            name, AutoPipeline(send, most, lambda request: bytes_in(request) / BATCH_BYTES)
        )

    async def with_room(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        """Return the result of a write. A patient store tries again while Redis is full."""
        while True:
            try:
                return await attempt()
            except ResponseError as error:
                if not (self._patient and _is_full(error)):
                    raise
                _warn(FULL)
                await asyncio.sleep(0.5)

    async def _send(self, commands: list[Command]) -> Any:
        if len(commands) == 1:  # a pipeline would take longer than the command
            return [await self.redis.execute_command(*commands[0])]
        return await self.together(
            lambda queue: [queue.execute_command(*each) for each in commands], raises=False
        )

    async def together(self, commands: Callable[[Any], object], *, raises: bool = True) -> Any:
        """Return the results of the commands that `commands` queues, in one round trip.

        It is no transaction, as a full Redis refuses those even where they only read.
        """

        async def attempt() -> Any:
            async with self.redis.pipeline(transaction=False) as queue:
                commands(queue)
                results = await queue.execute(raise_on_error=raises)
            if busy := next(filter(is_busy, results), None):
                raise busy
            return results

        return await self.redis.retrying(attempt)

    async def now(self) -> float:
        """Return the seconds on Redis's clock, the only one that all processes share."""
        seconds, micros = await self.redis.time()
        return float(seconds + micros / 1e6)

    async def eviction_policy(self) -> str | None:
        """Return Redis's `maxmemory-policy`, or None where it does not tell.

        It is read from INFO, as hosted servers refuse CONFIG.
        """
        try:
            policy: str | None = (await self.redis.info("memory")).get("maxmemory_policy")
        except NoPermissionError:
            return None
        return policy

    async def is_full(self) -> bool:
        try:
            await self.redis.set(self.key("never"), "", xx=True)  # a write that changes nothing
        except ResponseError as error:  # a user who may only read is refused too
            return _is_full(error)
        return False


async def ping(address: Address, *, wait: bool = False) -> None:
    """Check that Redis answers. It fails at once on a wrong address, where a store keeps trying.

    A service may start beside its Redis, so it does `wait` a little, as all do behind Sentinel.
    """
    retries = _SHORT_RETRIES if wait or address.sentinels else 0
    try:
        async with Store.open(address, retries=retries) as store:
            await store.redis.ping()
    except (OSError, TypeError) as error:  # a certificate's file, or an unknown option in the URL
        raise StackError(f"cannot use Redis: {redact(str(error))}") from error


def is_busy(result: object) -> bool:
    """Return whether this is the error that Redis answers with while a long script runs."""
    return isinstance(result, Exception) and bool(re.search(r"\bBUSY \w+ is busy", str(result)))


def bytes_in(value: object) -> int:
    """Return the length of the bytes in a request: a value, a flat dict, or a tuple of those."""
    if isinstance(value, dict):
        return sum(len(each) for each in value.values() if isinstance(each, bytes))
    if isinstance(value, tuple):
        return sum(map(bytes_in, value))
    return len(value) if isinstance(value, bytes) else 0


def _source(*names: str) -> str:
    """Return these scripts as one text, with their includes filled in."""
    folder = files("evofleet.infra.store.lua")
    text = "".join((folder / f"{name}.lua").read_text("utf-8") for name in names)
    return _INCLUDE.sub(lambda include: _source(include[1]), text)


def _explained(error: RedisError) -> str:
    if re.search(r"(?i)authentication required|already authenticated", str(error)):
        return "Redis needs a password. Give it in the URL, as in redis://:PASSWORD@HOST:6379/0"
    return FULL if _is_full(error) else f"cannot use Redis: {redact(str(error))}"


def _is_full(error: RedisError) -> bool:
    """Return whether Redis is out of memory or of disk."""
    return bool(re.search(r"used memory > 'maxmemory'|MISCONF", str(error)))


def _warn(trouble: str) -> None:
    if time.monotonic() - _warned.get(trouble, -_REMINDER) >= _REMINDER:
        _warned[trouble] = time.monotonic()
        log.warning(trouble)
