"""The rest of a host's Celery chain is parked in Redis while it waits for a run."""

from uuid import uuid4

from evofleet.infra import durations
from evofleet.infra.store.codec import pack, unpack
from evofleet.infra.store.connection import Store
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.records import Record

_RESEND, _PATIENCE = map(durations.millis, (durations.CHAIN_RESEND, durations.CHAIN_LEASE))


class Waiter(Record):
    """A waiter is the parked rest of one chain."""

    ticket: str
    signature: str  # as Celery's JSON


async def park(run: RunStore, waiter: Waiter) -> None:
    """Keep a chain until the run ends."""
    await run.call("wait", waiter.ticket, pack(waiter))


async def park_again(run: RunStore, ticket: str) -> None:
    """Put a chain that was taken back to wait, as its run was resumed."""
    await run.call("wait", ticket, await run.store.redis.hget(run.store.key("waiters"), ticket))
    await run.store.redis.delete(run.store.key(f"taken:{ticket}"))


async def due(store: Store) -> list[Waiter]:
    """Return the chains to send now. Each falls due again until it is `done`."""
    return [unpack(Waiter, packed) for packed in await store.call("due", _RESEND)]


async def take(store: Store, ticket: str) -> bool:
    """Return whether this message may continue the chain. A doubled one may not."""
    return bool(await store.call("take", ticket, uuid4().hex, _PATIENCE))


async def done(store: Store, ticket: str) -> None:
    """Forget a chain."""
    key, taken = store.key("waiters"), store.key(f"taken:{ticket}")
    await store.together(lambda w: w.zrem(f"{key}:due", ticket).hdel(key, ticket).delete(taken))
