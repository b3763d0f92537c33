"""Calling the user's code, which may raise, hang or return anything."""

import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from evofleet.infra import event_loop
from evofleet.infra.event_loop import in_thread
from evofleet.infra.redaction import redact
from evofleet.infra.user_code import UserFunction
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.user_code.deadline import Deadline, TimedOut
from evofleet.workers.user_code.stdout_capture import CapturedOutput, capture
from evofleet.workers.user_code.user_loop import LoopLost, on_user_loop

T = TypeVar("T")
_LOAD_SECONDS = 300  # an import may read a model's weights
_HERE = Path(__file__).parent.parent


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
        capture(printed)
        return function(*arguments)

    deadline = seconds if isinstance(seconds, Deadline) else Deadline(seconds)
    while True:
        async with deadline.enforced():
            try:
                value = await in_thread(call)
                if inspect.isawaitable(value):
                    return await on_user_loop(value, deadline, printed)
                return value
            except LoopLost:
                continue
            except Exception as error:
                raise Unusable(_user_traceback(error)) from error


async def load_user(name: str, load: Callable[[], T]) -> T:
    """Import or build the user's code of this name in a thread, or raise `BadInput`."""
    try:
        return cast(list[T], await call_user(lambda: [load()], seconds=_LOAD_SECONDS))[0]
    except TimedOut:
        raise BadInput(f"cannot load {name}: it takes more than {_LOAD_SECONDS} s") from None
    except Unusable as failure:
        if isinstance(own := failure.__cause__, BadInput):
            raise own from None
        raise BadInput(f"cannot load {name}: {reason_of(failure)}") from None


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
