"""Setting and reporting the fleet's rate limits. `lua/lane.lua` applies them to each call."""

import logging
import math

from evofleet.infra.store.adaptive_concurrency import Pace, Sample, adapt
from evofleet.infra.store.calls import Lane, lane_id
from evofleet.infra.store.codec import pack, unpack
from evofleet.infra.store.connection import Store
from evofleet.pipelines.reporting.schemas.fleet import LaneState, ModelLimit

log = logging.getLogger(__name__)

_MEMORY = 3_600_000  # ms for which an idle lane keeps what was learned of it


async def learn(store: Store, lane: Lane, ended: list[bytes | None]) -> None:
    """Set the lane's window from the sample that ended an epoch."""
    packed, *numbers = ended
    window, started, answered, throttled, peak, log_seconds, cooling = (
        float(number or 0) for number in numbers
    )
    sample = Sample(
        window=int(window),
        peak=int(peak),
        started=int(started),
        throttled=int(throttled),
        cooling=cooling,
        latency=math.exp(log_seconds / answered) if answered else None,
    )
    pace = adapt(unpack(Pace, packed) if packed else Pace(), sample)
    fields = {"pace": pack(pace), "window": pace.window} | ({"was_cut": 1} if pace.cause else {})
    await store.redis.hset(store.key(f"lane:{lane.id}"), mapping=fields)
    if pace.cause:
        log.info("%s: %s, so it gets %d open calls", lane.model, pace.cause, pace.window)


async def set_limit(store: Store, limit: ModelLimit) -> None:
    """Store a model's limit. One without any ceiling removes what was set."""
    field = lane_id(limit.model, limit.endpoint)
    if limit.calls or limit.rpm or limit.tpm:
        await store.redis.hset(store.key("limits"), field, pack(limit))
    else:
        await store.redis.hdel(store.key("limits"), field)


async def limits(store: Store) -> list[ModelLimit]:
    found = [unpack(ModelLimit, packed) for packed in await store.redis.hvals(store.key("limits"))]
    return sorted(found, key=lambda limit: (limit.model, limit.endpoint or ""))


async def lanes(store: Store) -> list[LaneState]:
    """Return the state of every lane in use."""
    ceilings = {(limit.model, limit.endpoint): limit for limit in await limits(store)}
    now = 1000 * await store.now()

    async def state(key: str) -> LaneState | None:
        (title, window, calls, throttles), open_calls, waiting = await store.together(
            lambda reads: (
                reads.hmget(key, ("title", "window", "calls", "throttles"))
                .zcount(f"{key}:open", now, "+inf")
                .zcount(f"{key}:due", now, "+inf")
            )
        )
        if not title:  # it was forgotten just now
            return None
        lane = unpack(ModelLimit, title)
        return LaneState(
            model=lane.model,
            endpoint=lane.endpoint or "",
            open_calls=open_calls,
            window=int(window),
            waiting_runs=waiting,
            calls=int(calls),
            throttled=int(throttles or 0),
            limit=ceilings.get((lane.model, lane.endpoint)) or ceilings.get((lane.model, None)),
        )

    ids = await store.redis.smembers(store.key("lanes"))
    states = [await state(store.key(f"lane:{id.decode()}")) for id in ids]
    return sorted(filter(None, states), key=lambda lane: (lane.model, lane.endpoint))


async def forget_idle(store: Store) -> None:
    """Remove the lanes that no call has used for an hour."""
    await store.call("forget_lanes", _MEMORY)
