"""All runs share one cache of replies. This reads it, and keeps it within its size and age."""

from functools import partial
from typing import Any

from evofleet.infra.store.calls import Reply
from evofleet.infra.store.codec import pack, unpack
from evofleet.infra.store.connection import Store
from evofleet.pipelines.reporting.schemas.fleet import CacheState, Retention

_BATCH = 1000  # evictions in one script, which holds up all else
_LOOKUPS = 256  # in one command


async def get(store: Store, cache_key: str) -> Reply | None:
    packed = await store.pipeline("cache", partial(_get_all, store), _LOOKUPS)(cache_key)
    return unpack(Reply, packed) if packed else None


async def _get_all(store: Store, cache_keys: list[str]) -> Any:
    return await store.auto_pipeline(("HMGET", store.key("cache"), *cache_keys))


async def retention(store: Store) -> Retention:
    packed = await store.redis.hget(store.key("cache:meta"), "retention")
    return unpack(Retention, packed) if packed else Retention()


async def retain(store: Store, kept: Retention) -> None:
    """Set how much of the cache is kept, and trim it to that."""
    await trim(store, kept)  # first, as a full Redis takes no setting
    await store.redis.hset(store.key("cache:meta"), "retention", pack(kept))


async def trim(store: Store, kept: Retention) -> None:
    """Evict the oldest replies until the cache is within these limits."""
    while await store.call("trim", kept.max_mb * 1e6, kept.max_days * 86_400_000, _BATCH) == _BATCH:
        pass


async def state(store: Store) -> CacheState:
    size, hits = await store.redis.hmget(store.key("cache:meta"), ("bytes", "hits"))
    return CacheState(
        **dict(await retention(store)),
        entries=await store.redis.hlen(store.key("cache")),
        bytes=int(size or 0),
        hits=int(hits or 0),
    )
