"""Lists of the runs in Redis: the newest, those with work, and those that need a scheduler."""

from evofleet.infra.store.connection import Store
from evofleet.infra.store.run_store import RunStore

_ALL, _ACTIVE, _TROUBLED, _WAKE = "runs", "active", "troubled", "wake"


async def was_imported(run: RunStore) -> bool:
    return bool(await run.store.redis.hexists(run.key("meta"), "imported"))


async def dated(store: Store) -> list[tuple[str, float]]:
    """Return every run's name, and the Unix time when it was created or imported, newest first."""
    found = await store.redis.zrevrange(store.key(_ALL), 0, -1, withscores=True)
    return [(name.decode(), millis / 1000) for name, millis in found]


async def with_work(store: Store) -> list[str]:
    """Return the runs that are under way, or have dead-lettered jobs."""
    names = await store.redis.sunion(store.key(_ACTIVE), store.key(_TROUBLED))
    return sorted(name.decode() for name in names)


class ActiveRuns:
    """The runs that need a scheduler, with a way to wait for another to start."""

    def __init__(self, store: Store) -> None:
        self._store, self._seen = store, b"0"

    async def names(self) -> list[str]:
        redis = self._store.redis
        # The position is read first, so that a run which starts in between ends the next wait.
        for position, _ in await redis.xrevrange(self._store.key(_WAKE), count=1):
            self._seen = position
        return [name.decode() for name in await redis.smembers(self._store.key(_ACTIVE))]

    async def wait(self, seconds: float) -> None:
        streams = {self._store.key(_WAKE): self._seen}
        await self._store.redis.xread(streams, count=1, block=int(seconds * 1000))
