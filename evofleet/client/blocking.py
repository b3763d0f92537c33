"""Running a coroutine from blocking code, whether or not this thread has an event loop."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels it, and waits for it to clear up. A second one cancels it again."""
    interrupts = Future[None](), Future[None]()
    for interrupt in interrupts:
        interrupt.set_running_or_notify_cancel()

    async def until_interrupted() -> T:
        task = asyncio.create_task(coroutine)
        for interrupt in interrupts:
            asyncio.wrap_future(interrupt).add_done_callback(lambda _: task.cancel())
        return await task

    thread = ThreadPoolExecutor(1, thread_name_prefix="evofleet")
    done = thread.submit(asyncio.run, until_interrupted())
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
