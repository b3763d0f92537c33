"""A run's settlements, results and reservations, sent to `lua/account.lua`, in batches."""

from collections.abc import Awaitable
from enum import IntEnum
from functools import partial
from typing import Any

import msgpack

from evofleet.infra.store.connection import Store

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
