"""Calling the user's code, which may raise, hang or return anything."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable
from pathlib import Path

from evofleet.infra import event_loop
from evofleet.infra.event_loop import BackgroundLoop, as_error, in_thread
from evofleet.infra.redaction import redact
from evofleet.infra.user_code import UserFunction
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.stdout_capture import CapturedOutput, capture

_HERE = Path(__file__).parent.parent
_USER_LOOP = BackgroundLoop()


async def call_user(
    function: UserFunction,
    *arguments: object,
    seconds: float | Deadline | None,
    printed: CapturedOutput | None = None,
) -> object:
    """Call the user's function in a thread, await its result if need be, and return it.

    Raise `Unusable`, with the traceback, if it raises or takes more than `seconds`.
    """

    def call() -> object:
        if printed:
            capture(printed)
        return function(*arguments)

    async with (seconds if isinstance(seconds, Deadline) else Deadline(seconds)).enforced():
        try:
            value = await in_thread(call)
            return await _on_user_loop(value, printed) if inspect.isawaitable(value) else value
        except Exception as error:
            raise Unusable(_user_traceback(error)) from error


def reason_of(failure: BaseException) -> str:
    """Return a failure's message in a form fit to store: redacted, well formed and clipped."""
    return clip(well_formed(redact(str(failure))), 4000)


def _is_ours(file: str) -> bool:
    return Path(file).is_relative_to(_HERE) or file == event_loop.__file__


def _user_traceback(error: BaseException) -> str:
    """Format a traceback without the worker's own frames."""
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not _is_ours(frame.filename)]
    return "".join(summary.format()).strip()


async def _on_user_loop(awaitable: Awaitable[object], printed: CapturedOutput | None) -> object:
    """Await the user's coroutine on a separate event loop.

    On the worker's own, a coroutine that blocks would stop every deadline and lease renewal.
    """

    async def run() -> object:
        if printed:
            capture(printed)
        try:
            return await awaitable
        except SystemExit as error:
            raise as_error(error) from None

    return await asyncio.wrap_future(_USER_LOOP.submit(run()))
