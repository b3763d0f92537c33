"""Runs async code from blocking code, whether or not this thread has an event loop."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Coroutine, Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

from evofleet.infra.event_loop import BackgroundLoop

T = TypeVar("T")

_ITERATING = BackgroundLoop()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine in another thread, and return its result.

    Ctrl-C cancels it, and waits for it to clean up. A second one cancels it again.
    """
    interrupts = Future[None](), Future[None]()
    for interrupt in interrupts:
        interrupt.set_running_or_notify_cancel()

    async def until_interrupted() -> T:
        task = asyncio.create_task(coroutine)
        for interrupt in interrupts:
            asyncio.wrap_future(interrupt).add_done_callback(lambda _: task.cancel())
        return await task

    thread = ThreadPoolExecutor(1, thread_name_prefix="evofleet")
    done = thread.submit(copy_context().run, asyncio.run, until_interrupted())
    thread.shutdown(wait=False)
    try:
        return done.result()
    except KeyboardInterrupt:
        for interrupt in interrupts:
            if not done.done():
                interrupt.set_result(None)
                with suppress(KeyboardInterrupt):  # the first one is raised below
                    wait([done])
        raise


def iterate_blocking(items: AsyncGenerator[T]) -> Generator[T]:
    """Iterate over an async generator from blocking code.

    It does not advance while the caller holds an item, and it is closed with the iterator.
    """
    turn = asyncio.Lock()

    async def advance() -> list[T]:
        async with turn:
            async for item in items:
                return [item]
            return []

    async def close() -> None:
        async with turn:
            await items.aclose()

    step = _ITERATING.submit(advance())
    try:
        while taken := step.result():
            yield taken[0]
            step = _ITERATING.submit(advance())
    finally:
        if not sys.is_finalizing():  # when the loop's thread has stopped
            step.cancel()
            _ITERATING.run(close())
