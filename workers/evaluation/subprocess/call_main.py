"""The program of an isolated call. It reads the pickled call on stdin, and answers on stdout."""

import asyncio
import inspect
import json
import os
import pickle
import sys
import traceback
from collections.abc import Awaitable
from decimal import Decimal
from numbers import Real

from evofleet.pipelines.errors import NoScore


def _plain(value: object) -> object:
    """Convert a value that JSON cannot hold.

    The answer is JSON, because the worker must not unpickle what a candidate's code could write.
    """
    if hasattr(value, "tolist"):
        return value.tolist()
    return float(value) if isinstance(value, Real | Decimal) else str(value)


async def _awaited(value: Awaitable[object]) -> object:
    return await value


def main() -> None:
    """Make the call and write its answer. What the call prints goes to stderr."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        sys.path[:] = pickle.load(sys.stdin.buffer)
        value = pickle.load(sys.stdin.buffer)()
        answer = {"value": asyncio.run(_awaited(value)) if inspect.isawaitable(value) else value}
    except NoScore as error:
        answer = {"no_score": str(error)}
    except BaseException as error:  # noqa: BLE001  (handed to the worker)
        frames = error.__traceback__ and error.__traceback__.tb_next
        answer = {"error": "".join(traceback.format_exception(None, error, frames)).strip()}
    json.dump(answer, answers, default=_plain, skipkeys=True)
    answers.flush()
    os._exit(0)  # whatever threads it has left running


if __name__ == "__main__":
    main()
