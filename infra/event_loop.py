"""A bridge between blocking and async code, with threads and a background event loop."""

import asyncio
import ctypes
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import CancelledError, Future, wait
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeVar, cast

T = TypeVar("T")
_ENDINGS = (StopIteration, CancelledError)  # which a future takes for its own end


def unpatched(module: str, name: str) -> Any:
    """Return a function of the standard library as it was before gevent replaced it."""
    gevent = sys.modules.get("gevent.monkey")
    return gevent.get_original(module, name) if gevent else getattr(sys.modules[module], name)


def start_thread(target: Callable[[], object]) -> int:
    """Run `target` in an OS thread, even under gevent, and return the thread's id.

    A loop in a greenlet would count as running in all the others, and break their `asyncio.run` and
    Django's ORM. The thread does not hold up an exit.
    """
    return int(unpatched("_thread", "start_new_thread")(target, ()))


def as_error(stop: BaseException) -> RuntimeError:
    """Wrap what may not pass through an event loop, such as SystemExit or StopIteration."""
    return RuntimeError(f"it raised {stop!r}").with_traceback(stop.__traceback__)


async def in_thread(call: Callable[[], T]) -> T:
    """Run a blocking call in a new thread, and interrupt it if the wait is cancelled.

    Each call has its own thread, since calls that hang would use up any pool.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:  # noqa: BLE001  (handed to the caller)
            passes = isinstance(error, Exception) and not isinstance(error, _ENDINGS)
            future.set_exception(error if passes else as_error(error))

    thread = start_thread(run)
    try:
        return await asyncio.wrap_future(future)
    finally:
        if not future.done():
            interrupt(thread, future.done)


@dataclass(frozen=True, eq=False)
class Interrupted:
    """A thread that was told to stop, with the context of the task that waited for it."""

    thread: int
    has_ended: Callable[[], bool]  # a thread's id cannot tell, as it is used again
    since: float = field(default_factory=time.monotonic)
    context: Context = field(default_factory=copy_context)

    @property
    def frame(self) -> FrameType | None:
        """Where it is now, or None once it has ended."""
        return None if self.has_ended() else sys._current_frames().get(self.thread)


_interrupted = set[Interrupted]()
os.register_at_fork(after_in_child=_interrupted.clear)


def still_running() -> list[Interrupted]:
    """Return the interrupted threads that have not ended, and forget the others."""
    _interrupted.difference_update([each for each in list(_interrupted) if not each.frame])
    return list(_interrupted)


def interrupt(thread: int, has_ended: Callable[[], bool]) -> None:
    """Raise SystemExit in a thread, whose endless loop would keep the interpreter from others."""
    _interrupted.add(Interrupted(thread, has_ended))
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))


async def all_settled(work: Iterable[Awaitable[T]]) -> list[T]:
    """Await all of `work`, then return the results or raise the first error.

    Waiting for all of it means that no paid call is left open.
    """
    results = await asyncio.gather(*work, return_exceptions=True)
    for error in results:
        if isinstance(error, BaseException):
            raise error
    return cast(list[T], results)


class BackgroundLoop:
    """An event loop that runs coroutines for blocking code, in a thread of its own.

    It starts on first use, and again in a forked child, where the parent's thread is gone.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loops: dict[int, asyncio.AbstractEventLoop] = {}  # closing a parent's would harm it

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop())

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the loop, and block until it has a result."""
        return _result(self.submit(coroutine))

    def _loop(self) -> asyncio.AbstractEventLoop:
        if os.getpid() not in self._loops:
            with self._lock:
                if os.getpid() not in self._loops:
                    time.sleep(0)  # makes gevent's first hub; two threads doing so would deadlock
                    made = Future[asyncio.AbstractEventLoop]()
                    start_thread(lambda: _serve(made))
                    self._loops[os.getpid()] = _result(made)
        return self._loops[os.getpid()]


def _result(future: Future[T]) -> T:
    while not wait([future], 60).done:  # gevent takes a wait without a timeout for a deadlock
        pass
    return future.result()


def _serve(made: Future[asyncio.AbstractEventLoop]) -> None:
    loop = asyncio.new_event_loop()
    made.set_result(loop)
    loop.run_forever()
