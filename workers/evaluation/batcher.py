"""Gathering a shard's evaluations into batches. Each has its share of the budget by then."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_LINGER = 0.05  # seconds without another item, after which a batch goes


class Batcher(Generic[Item, Result]):
    def __init__(self, run: Callable[[list[Item]], Awaitable[Sequence[Result]]]) -> None:
        self._run = run
        self._open: tuple[list[Item], asyncio.Task[Sequence[Result]]] | None = None

    async def submit(self, item: Item) -> Result:
        if self._open is None:
            items: list[Item] = []
            self._open = items, asyncio.create_task(self._fill_and_run(items))
        items, batch = self._open
        place = len(items)
        items.append(item)
        return (await batch)[place]

    async def _fill_and_run(self, items: list[Item]) -> Sequence[Result]:
        size = 0
        while size < len(items):
            size = len(items)
            await asyncio.sleep(_LINGER)
        self._open = None
        return await self._run(items)
