"""Writes a new run in small pieces under a staging name, for one last script to rename.

So Redis serves others in between, and the run appears whole or not at all. Staged keys expire,
which removes those of a client that was killed.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Self
from uuid import uuid4

import msgpack
import redis

from evofleet.infra import durations
from evofleet.infra.store.connection import BATCH_BYTES, Argument, Store, bytes_in, is_busy

Pair = tuple[Argument, Argument]  # a field and value, a log position and entry, or member and score
_MOST_PAIRS = 1000  # in one piece
_TYPES = {"log": "stream", "said": "set", "leases": "zset", "queue": "zset", "archive": "zset"}


class Staging:
    """The staged keys of one run. What no script has adopted is removed on exit."""

    def __init__(self, store: Store, run_keys: str) -> None:
        self._store, self._run_keys = store, run_keys
        self._start = f"{run_keys}staged:{uuid4().hex}:"
        self._names: list[str] = []
        self._touched = {"pieces"}  # also by a write that failed or was cancelled
        self._pieces = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # Where Redis is away or busy, the keys are left to expire and we do not wait a second time.
        if not (isinstance(error, redis.ConnectionError | redis.TimeoutError) or is_busy(error)):
            await self._store.redis.unlink(*(self._start + name for name in self._touched))

    async def write(self, name: str, pairs: Iterable[Pair]) -> None:
        """Add pairs to the run's key of this name. They are read one piece at a time."""
        kind = _TYPES.get(name.partition(":")[0], "hash")
        for piece in _pieces(pairs):
            self._touched.add(name)
            kept = durations.millis(durations.STAGING)
            await self.call("stage", kept, name, kind, *chain.from_iterable(piece))
            self._pieces += 1
            if name not in self._names:
                self._names.append(name)

    async def call(self, script: str, *args: Argument) -> Any:
        """Run a script that includes `lua/staged.lua`."""
        staged = msgpack.packb([self._start, self._pieces, self._names])
        return await self._store.call(script, staged, *args, run_keys=self._run_keys)


def _pieces(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    piece: list[Pair] = []
    size = 0
    for pair in pairs:
        piece.append(pair)
        size += bytes_in(pair)
        if len(piece) == _MOST_PAIRS or size >= BATCH_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
