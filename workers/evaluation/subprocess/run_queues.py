"""A queue of blocking calls for each run, so that a run's slow calls delay only its own.

It also keeps a run to one pooled subprocess at a time, however many rows it has open.
"""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from threading import Lock
from typing import Any, TypeVar

from evofleet.infra.event_loop import start_thread

T = TypeVar("T")
_queues: dict[str, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
_lock = Lock()


async def in_queue_of(run: str, call: Callable[[], T]) -> T:
    """Make a call in the run's thread, after the run's earlier ones. It must bound its own time.

    With a lock on the event loop instead, each call would wait for a pass of a busy loop.
    """
    future: Future[T] = Future()
    with _lock:
        if run not in _queues:
            start_thread(partial(_serve, run))
        _queues.setdefault(run, deque()).append((call, future))
    return await asyncio.wrap_future(future)


def _serve(run: str) -> None:
    """Make the run's calls until it has none left."""
    while True:
        with _lock:
            if not _queues[run]:
                del _queues[run]
                return
            call, future = _queues[run].popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:  # noqa: BLE001  (handed to the caller)
                future.set_exception(error)


os.register_at_fork(after_in_child=_queues.clear)  # their threads are gone
