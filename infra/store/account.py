"""A run's settlements, results and reservations, sent to `lua/account.lua`, in batches."""

from collections.abc import Awaitable
from enum import IntEnum
from functools import partial
from typing import Any

import msgpack

from evofleet.infra.store.calls import Allowance, Call, Reservation, Settlement
from evofleet.infra.store.codec import pack
from evofleet.infra.store.connection import Store
from evofleet.infra.store.money import nanos
from evofleet.infra.store.protocols import Writer

_LARGEST_BATCH = 256  # a script holds up all else, and this many take a few milliseconds


class Part(IntEnum):
    """A part is one of the script's three lists."""

    SETTLE = 0
    RECORD = 1
    RESERVE = 2


Item = tuple[Part, dict[str, Any]]


def submit(
    store: Store, run_keys: str, part: Part, fields: dict[str, Any], within: float
) -> Awaitable[Any]:
    """Return the script's answer to one item. The script gets None as nil."""
    batches = store.pipeline(run_keys, partial(_send, store, run_keys), _LARGEST_BATCH)
    return store.with_room(partial(batches, (part, fields), within))


async def _send(store: Store, run_keys: str, items: list[Item]) -> list[Any]:
    parts: list[list[dict[str, Any]]] = [[] for _ in Part]
    for part, fields in items:
        parts[part].append(fields)
    packed = msgpack.packb(parts, use_bin_type=False)  # Redis's msgpack has no type for bytes
    answers = [iter(each) for each in await store.call("account", packed, run_keys=run_keys)]
    return [next(answers[part]) for part, _ in items]


def reservation(
    holder: Writer, call: Call, allowance: Allowance, *, more_wait: bool
) -> dict[str, Any]:
    """Return a reservation's fields, as `lua/reserve.lua` lists them."""
    return _identify(call) | {
        "job": str(holder.job),
        "token": holder.token,
        "ceiling": float(nanos(call.ceiling)),
        "concurrency": _as_float(allowance.open_calls),
        "max_evals": _as_float(allowance.evals),
        "max_cost": _as_float(allowance.nanos),
        "has_more": more_wait,
        "priority": allowance.priority,
        "title": call.lane and call.lane.title,
        "tokens": call.tokens,
    }


def answer_to_reservation(answer: list[Any]) -> Reservation:
    match answer:
        case [b"granted", epoch, room, wait]:
            return Reservation("granted", epoch, room, wait / 1000)
        case [b"busy", wait, first]:
            return Reservation("busy", room=0, retry_after=wait / 1000, next_run=first.decode())
        case _:
            return Reservation(answer[0].decode())


def settlement(call: Call, epoch: int, settlement: Settlement) -> dict[str, Any]:
    """Return a settlement's fields, as `lua/settle.lua` lists them."""
    signal, seconds = settlement.signal
    return _identify(call) | {
        "ending": settlement.ending,
        "tokens": settlement.tokens,
        "cost": _as_float(settlement.nanos),
        "reply": pack(settlement.reply) if settlement.reply and call.cache_key else None,
        "saving": float(settlement.saving),
        "millis": settlement.millis,
        "epoch": epoch,
        "signal": signal or None,
        "seconds": seconds,
        "extra_tokens": settlement.rated_tokens - call.tokens,
    }


def _identify(call: Call) -> dict[str, Any]:
    """Return the fields that a call's reservation and its settlement share."""
    lane = call.lane
    return {
        "call": call.id,
        "kind": call.kind,
        "cache_key": call.cache_key or None,
        "lane": lane and lane.id,
        "model": lane and lane.model_id,
    }


def _as_float(number: int | None) -> float | None:
    """Return a number as Lua holds it. A user's limit may be too large for msgpack's integers."""
    return None if number is None else float(number)
