"""The connection to Redis, the names of our keys, and the running of scripts."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Self

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import ExponentialBackoff

from evofleet.infra.secrets import redact
from evofleet.pipelines.errors import BadInput, StackError

Argument = bytes | str | int | float

_RETRIES = 60  # about a minute, so that a paid reply outlives a restart of Redis


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # it may hold a password
    prefix: str = field(default_factory=lambda: os.environ.get("EVOFLEET_PREFIX") or "evofleet:")


class Store:
    def __init__(self, address: Address, retries: int = _RETRIES) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                address.url,
                max_connections=256,
                timeout=None,
                socket_timeout=30,
                socket_connect_timeout=5,
                retry=Retry(ExponentialBackoff(cap=1, base=0.02), retries),
            )
        except ValueError as error:
            raise BadInput("the Redis URL must be a redis://, rediss:// or unix:// URL") from error
        self.redis: Any = Redis.from_pool(pool)  # its stubs mix the sync and async signatures
        self.prefix = address.prefix
        self.script = cache(lambda name: self.redis.register_script(_source(name)))

    @classmethod
    @asynccontextmanager
    async def open(cls, address: Address, retries: int = _RETRIES) -> AsyncIterator[Self]:
        store = cls(address, retries)
        try:
            yield store
        except RedisError as error:
            raise StackError(f"cannot use Redis: {redact(str(error))}") from error
        finally:
            await store.redis.aclose()

    def key(self, name: str) -> str:
        return self.prefix + name


async def ping(address: Address) -> None:
    """Fails at once on a wrong address or password, where a store would keep trying."""
    async with Store.open(address, retries=0) as store:
        await store.redis.ping()


@dataclass(frozen=True)
class RunStore:
    """One run's corner of the store."""

    store: Store
    name: str

    def key(self, name: str) -> str:
        return self.store.key(f"{{{self.name}}}:{name}")

    async def call(self, script: str, *args: Argument, shared: Sequence[str] = ()) -> Any:
        """Runs `lua/<script>.lua`. `shared` names the keys that it needs outside the run."""
        keys = [self.key("meta"), *map(self.store.key, shared)]
        return await self.store.script(script)(keys, args)


def _source(script: str) -> str:
    folder = files("evofleet.infra.store.lua")
    return "".join((folder / f"{name}.lua").read_text("utf-8") for name in ("prelude", script))
