"""Running a coroutine from blocking code, whether or not this thread has an event loop."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels it and waits for it to clear up."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    thread = ThreadPoolExecutor(1, thread_name_prefix="evofleet")
    done = thread.submit(loop.run_until_complete, task)
    done.add_done_callback(lambda _: loop.close())
    thread.shutdown(wait=False)
    try:
        return done.result()
    except KeyboardInterrupt:
        if not done.done():
            loop.call_soon_threadsafe(task.cancel)
            wait([done])
        raise
