"""Letting a process evaluate only one candidate at a time, on any number of rows at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache


@asynccontextmanager
async def alone(candidate: str) -> AsyncIterator[None]:
    """Wait until no other candidate is in such a block, and keep the others out meanwhile."""
    inside, changed = _state_of(asyncio.get_running_loop())
    while inside.total() > inside[candidate]:
        changed.clear()
        await changed.wait()
    inside[candidate] += 1
    try:
        yield
    finally:
        inside -= Counter([candidate])
        changed.set()


@cache
def _state_of(_: asyncio.AbstractEventLoop) -> tuple[Counter[str], asyncio.Event]:
    return Counter(), asyncio.Event()
