"""Bounding the bytes of rows that a worker process holds at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from weakref import WeakValueDictionary

from evofleet.infra.store.worker_writes import Lease

# In stored bytes. Decoding a row and building its request take a few times as many.
_SHARED = 64 * 2**20
_OWN = 4 * 2**20  # what a run may hold although others have taken all that is shared
_PIECE = 2**20  # rows are loaded together up to this size
_MOST_RUNS = 32  # whose rows' sizes are remembered

RowSizes = Callable[[str, Sequence[str]], Awaitable[Sequence[int]]]  # of a run's name and rows


def fits(size: int, own: int, total: int) -> bool:
    """Return whether a run that holds `own` of a process's `total` bytes may take `size` more.

    A run that holds nothing always may, so no row is too large and no run waits for another.
    """
    return not own or own + size <= _OWN or total + size <= _SHARED


def pieces(sizes: Mapping[str, int]) -> list[tuple[list[str], int]]:
    """Group rows, in order, into those to load together, each group with its size."""
    groups: list[tuple[list[str], int]] = []
    for row, size in sizes.items():
        rows, so_far = groups.pop() if groups and groups[-1][1] + size <= _PIECE else ([], 0)
        groups.append(([*rows, row], so_far + size))
    return groups


class RowMemory:
    """Makes a process's tasks wait for room before they load rows.

    Without `measure`, rows have no size, as in a store that already holds them in this process.
    """

    def __init__(self, measure: RowSizes | None = None) -> None:
        self._measure = measure
        self._known = lru_cache(_MOST_RUNS)(lambda birth: dict[str, int]())
        self._held, self._freed = Counter[str](), asyncio.Event()
        self._queues = WeakValueDictionary[str, asyncio.Lock]()

    async def sizes(self, lease: Lease, rows: Sequence[str]) -> dict[str, int]:
        """Return each row's stored bytes, without loading it."""
        known = self._known(lease.birth)
        if self._measure and (new := [row for row in rows if row not in known]):
            known.update(zip(new, await self._measure(lease.run.name, new), strict=True))
        return {row: known.get(row, 0) for row in rows}

    @asynccontextmanager
    async def holding(self, run: str, size: int) -> AsyncIterator[None]:
        """Wait for room, behind the run's earlier tasks, and hold it for the block."""
        async with self._queues.setdefault(run, asyncio.Lock()):
            while not fits(size, self._held[run], self._held.total()):
                self._freed.clear()
                await self._freed.wait()
            self._held[run] += size
        try:
            yield
        finally:
            self._held -= Counter({run: size})
            self._freed.set()
