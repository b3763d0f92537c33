"""A serial lock has one holder over the whole fleet, for an evaluator with shared state."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from redis.asyncio.lock import Lock

from evofleet.infra import durations
from evofleet.infra.store.connection import Store

_POLL = 0.05  # seconds


@asynccontextmanager
async def hold(store: Store, name: str) -> AsyncIterator[None]:
    """Hold the lock of this name. Raise a `RedisError` if it lapses, as in a frozen process."""
    lock = Lock(store.redis, store.key(f"turn:{name}"), durations.LEASE, thread_local=False)
    while not await lock.acquire(blocking=False):  # noqa: ASYNC110  (the holder may be elsewhere)
        await asyncio.sleep(random.uniform(0, _POLL))

    leaving = asyncio.get_running_loop().create_future()

    async def renew() -> None:
        while not (await asyncio.wait([leaving], timeout=durations.RENEWAL))[0]:
            await lock.reacquire()

    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        # Not cancelled, since a renewal that is under way could then arrive after the release.
        leaving.set_result(None)
        await renewing
        await lock.release()
