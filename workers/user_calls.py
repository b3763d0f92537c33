"""Calling the user's code, which may raise, hang or return anything."""

import asyncio
import ctypes
import inspect
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from evofleet.infra.loops import BackgroundLoop, start_thread
from evofleet.infra.secrets import redact
from evofleet.infra.user_code import UserFunction
from evofleet.pipelines.objectives import Unusable
from evofleet.pipelines.text import clip, well_formed

_HERE = Path(__file__).parent
_USERS_LOOP = BackgroundLoop()


async def call_user(function: UserFunction, *arguments: object, seconds: float) -> object:
    """Its result. Raises `Unusable`, with the traceback, where it raises or takes too long."""
    deadline = asyncio.timeout(seconds)
    try:
        async with deadline:
            value = await _in_thread(partial(function, *arguments))
            return await _on_users_loop(value) if inspect.isawaitable(value) else value
    except Exception as error:
        if deadline.expired():
            raise Unusable(f"it did not return within metric_timeout ({seconds:g} s)") from None
        raise Unusable(_users_traceback(error)) from error


def reason_of(failure: Unusable) -> str:
    """Fit to be stored."""
    return clip(well_formed(redact(str(failure))), 4000)


def _users_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if Path(frame.filename).parent != _HERE]
    return "".join(summary.format()).strip()


async def _on_users_loop(awaitable: Awaitable[object]) -> object:
    """Apart from ours, since a coroutine that blocks would stop every deadline and lease."""

    async def run() -> object:
        try:
            return await awaitable
        except SystemExit as error:
            raise _as_error(error) from None

    return await asyncio.wrap_future(_USERS_LOOP.submit(run()))


def _as_error(stop: BaseException) -> RuntimeError:
    """SystemExit and StopIteration may not pass through an event loop."""
    return RuntimeError(f"it raised {stop!r}").with_traceback(stop.__traceback__)


async def _in_thread(call: Callable[[], object]) -> object:
    """A thread a call, since calls that hang would use up any pool."""
    future: Future[object] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except (SystemExit, StopIteration) as error:
            future.set_exception(_as_error(error))
        except Exception as error:  # noqa: BLE001  (handed to the caller)
            future.set_exception(error)

    thread = start_thread(run)
    try:
        return await asyncio.wrap_future(future)
    finally:
        if not future.done():
            # An endless loop would otherwise keep the interpreter from the calls that follow.
            ident = ctypes.c_ulong(thread)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
