"""Ends a request within seconds if Redis is away. A store would wait a minute for it, or longer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import ping
from evofleet.pipelines.errors import StackError

T = TypeVar("T")
_PING_AFTER, _PING_TIMEOUT = 1, 4  # seconds


async def reading(address: Address, read: Callable[[], Awaitable[T]]) -> T:
    """Return the result of `read`, which may take any time while Redis answers."""
    return await _watched(address, read, "This page goes on when it does.")


async def changing(address: Address, change: Callable[[], Awaitable[T]]) -> T:
    """Return the result of `change`, which starts only once Redis has answered.

    A command that was sent cannot be taken back: a frozen Redis runs it when it wakes.
    """
    if cause := await _trouble(address):
        raise StackError(f"Redis does not answer, so nothing was changed. ({cause})")
    return await _watched(address, change, "It stopped just now, so this may still take effect.")


async def _watched(address: Address, work: Callable[[], Awaitable[T]], outlook: str) -> T:
    task = asyncio.ensure_future(work())
    try:
        while not (await asyncio.wait([task], timeout=_PING_AFTER))[0]:
            if (cause := await _trouble(address)) and not task.done():
                raise StackError(f"Redis does not answer. {outlook} ({cause})")
        return task.result()
    finally:
        task.cancel()


async def _trouble(address: Address) -> str | None:
    """Return why Redis does not answer a new connection, or None if it does."""
    try:
        async with asyncio.timeout(_PING_TIMEOUT):
            await ping(address)
    except TimeoutError:
        return f"no reply in {_PING_TIMEOUT} s"
    except StackError as error:
        return str(error)
    return None
