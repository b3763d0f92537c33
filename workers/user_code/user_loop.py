"""The event loops of the user's coroutines. One is replaced when a coroutine blocks it for good.

Runs whose code comes from one package share a loop, since a client or a semaphore that they share
belongs to one. A run that holds up the others keeps that loop for itself, and they get a new one.
"""

import asyncio
import inspect
import threading
import time
import types
from collections import defaultdict
from collections.abc import Awaitable, Generator
from concurrent.futures import CancelledError
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple

from evofleet.infra.event_loop import BackgroundLoop, as_error, interrupt
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.stdout_capture import CapturedOutput, capture

_LOOK = 0.05  # seconds between looks at the loop, and those after which it counts as blocked
_OWNERLESS = 1  # seconds for which code that no call waits for may block the loop
_PATIENCE = 8  # seconds for which a call waits, in all, while another run's code blocks the loop


class Caller(NamedTuple):
    """A run, and the top-level package of its code."""

    run: str
    package: str


caller: ContextVar[Caller] = ContextVar("caller")


class LoopLost(Exception):
    """Another coroutine blocks the loop, so this one must be started again."""


class _Loop:
    """An event loop that knows which call's code it is running, and since when."""

    def __init__(self) -> None:
        self.background, self.is_lost, self.thread = BackgroundLoop(), False, 0
        self._running: tuple[object, float] | None = None
        self._owner: ContextVar[object] = ContextVar("owner")
        self.awaited: dict[int, Caller] = {}  # the run of each call that has a deadline running

    def has_been_blocked_by_leftovers(self) -> bool:
        """Return whether a call that has ended left code behind that holds the loop."""
        running = self._running
        if running is None or id(running[0]) in self.awaited:
            return False
        return time.monotonic() - running[1] > _OWNERLESS

    def abandon(self) -> None:
        """Give later calls a new loop, and interrupt the code that blocks this one."""
        self.is_lost = True
        _loops.update({run: _Loop() for run, loop in _loops.items() if loop is self})
        interrupt(self.thread, lambda: self._running is None)

    def leave_to(self, rival: Caller) -> None:
        """Keep this loop for one run, and give the others of its package a new one."""
        if _loops[rival.package] is self:
            _loops.update({rival: self, rival.package: _Loop()})

    @property
    def blocker(self) -> object | None:
        running = self._running
        return running[0] if running and time.monotonic() - running[1] > _LOOK else None

    async def run(self, call: Awaitable[object], printed: CapturedOutput | None) -> object:
        self.thread = threading.get_ident()
        asyncio.get_running_loop().set_task_factory(self._task)
        self._owner.set(call)
        if printed:
            capture(printed)
        try:
            return await self._stepped(call, call)
        except CancelledError as error:  # a future would take it for its own cancellation
            raise as_error(error) from None
        except Exception:
            raise
        except BaseException as error:  # noqa: BLE001  (it would end the loop, or the worker's task)
            raise as_error(error) from None

    def _task(
        self, loop: asyncio.AbstractEventLoop, work: Any, **options: Any
    ) -> asyncio.Task[Any]:
        """Make a task whose steps count as those of the call that started it."""
        owner = self._owner.get(None)

        async def stepped() -> object:
            try:
                return await self._stepped(work, owner)
            except (SystemExit, KeyboardInterrupt) as error:
                raise as_error(error) from None

        return asyncio.Task(stepped() if owner else work, loop=loop, **options)

    @types.coroutine
    def _stepped(self, work: Awaitable[object], owner: object) -> Generator[Any, Any, object]:
        """Await `work`, and note whose each of its steps is."""
        steps = work if isinstance(work, Generator) else work.__await__()
        step: Any = steps.send
        given: object = None
        while True:
            if self.is_lost:
                if inspect.iscoroutine(work) and inspect.getcoroutinestate(work) == "CORO_CREATED":
                    work.close()  # or Python warns that it was never awaited
                raise LoopLost
            self._running = owner, time.monotonic()
            try:
                waited_for = step(given)
            except StopIteration as end:
                return end.value
            finally:
                self._running = None
            try:
                step, given = steps.send, (yield waited_for)
            except BaseException as error:  # noqa: BLE001  (it is thrown into the work)
                step, given = steps.throw, error


_loops = defaultdict[str | Caller, _Loop](_Loop)  # by package, and by run for one that has its own


async def on_user_loop(
    call: Awaitable[object], deadline: Deadline, printed: CapturedOutput | None
) -> object:
    """Await the user's coroutine. Its deadline does not run while another blocks the loop.

    On the worker's own loop, a coroutine that blocks would stop every deadline and lease renewal.
    """
    run, held_up = caller.get(Caller("", "")), 0.0
    loop = _loops.get(run) or _loops[run.package]
    loop.awaited[id(call)] = run
    result = asyncio.wrap_future(loop.background.submit(loop.run(call, printed)))
    try:
        while not result.done():
            if not loop.is_lost and loop.has_been_blocked_by_leftovers():
                loop.abandon()
            if loop.is_lost:
                raise LoopLost
            if (rival := loop.awaited.get(id(loop.blocker), run)) != run:
                held_up += _LOOK
                if held_up > _PATIENCE:
                    loop.leave_to(rival)
                    raise LoopLost
            with nullcontext() if loop.blocker in (None, call) else deadline.paused():
                await asyncio.wait([result], timeout=_LOOK)
        return result.result()
    finally:
        del loop.awaited[id(call)]
        if result.cancel() and loop.blocker is call and not loop.is_lost:
            loop.abandon()
