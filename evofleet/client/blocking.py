"""Running a coroutine from blocking code, whether or not this thread has an event loop."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels it, and waits for it to clear up."""
    interrupted: Future[None] = Future()
    interrupted.set_running_or_notify_cancel()

    async def until_interrupted() -> T:
        task = asyncio.create_task(coroutine)
        asyncio.wrap_future(interrupted).add_done_callback(lambda _: task.cancel())
        return await task

    thread = ThreadPoolExecutor(1, thread_name_prefix="evofleet")
    done = thread.submit(asyncio.run, until_interrupted())
    thread.shutdown(wait=False)
    try:
        return done.result()
    except KeyboardInterrupt:
        if not done.done():
            interrupted.set_result(None)
            wait([done])
        raise
