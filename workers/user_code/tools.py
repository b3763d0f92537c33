"""Calling a function of the user's as a tool."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, PydanticUserError, validate_call
from pydantic_core import to_json

from evofleet.pipelines.errors import NoScore


def run_tool(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str | Awaitable[str]:
    """Return the function's result or its error, as a text for the model."""
    try:
        value = _checking(function)(**arguments)
    except NoScore:
        raise
    except Exception as error:  # noqa: BLE001  (handed to the model)
        return _as_error(error)
    return _awaited(value) if inspect.isawaitable(value) else _as_text(value)


@lru_cache(maxsize=256)
def _checking(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function with its arguments converted to the types that it annotates."""
    try:
        return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    except (NameError, PydanticUserError):  # such as annotations for a type checker alone
        return function


async def _awaited(value: Awaitable[object]) -> str:
    try:
        return _as_text(await value)
    except NoScore:
        raise
    except Exception as error:  # noqa: BLE001  (handed to the model)
        return _as_error(error)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value, serialize_unknown=True).decode()


def _as_error(error: Exception) -> str:
    return f"Error: {type(error).__name__}: {error}"
