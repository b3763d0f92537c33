"""Imports of the user's code, and fingerprints that tell whether it was edited."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import CodeType, FunctionType
from typing import Any

from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.records import digest

UserFunction = Callable[..., object]


def load(name: str) -> object:
    """Import the object named `module:attribute`, or raise `BadInput`."""
    module = name.partition(":")[0]
    if module.endswith(".py") or "/" in module:
        raise BadInput(f"cannot load {name}: name a module, as in metrics:score, and not its file")
    try:
        return pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:  # importing runs the user's module
        raise BadInput(f"cannot load {name}: {type(error).__name__}: {error}") from error


def instance_of(given: Any, method: str) -> Any:
    """Return `given` if it is an object with `method`.

    Otherwise it is a class or a factory, which is called once for the life of the process.
    """
    return given if hasattr(given, method) and not isinstance(given, type) else _made_by(given)


@cache
def _made_by(factory: Callable[[], object]) -> object:
    return factory()


def name_of(function: object) -> str:
    """Return the `module:name` of a function or class, or of an object's class."""
    named: Any = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def fingerprint(function: object) -> str:
    """Hash a function's code, with the helpers and plain data that it names in its module."""
    return digest(_describe(function, set()))


def _describe(value: object, seen: set[int]) -> object:
    """Reduce `value` to JSON for hashing. `seen` breaks reference cycles."""
    if isinstance(value, str | bytes | float | int | None):
        return repr(value)
    if isinstance(value, tuple | frozenset | set):
        parts = [_describe(item, seen) for item in value]
        return parts if isinstance(value, tuple) else sorted(map(repr, parts))
    if id(value) in seen:
        return None
    return _describe(_contents(value), seen | {id(value)})


def _contents(value: object) -> tuple[object, ...]:
    """Return the parts of `value` that decide its behaviour, or none for an opaque object."""
    match value:
        case list():
            return tuple(value)
        case dict():
            return tuple(value.items())
        case re.Pattern():
            return value.pattern, value.flags
        case CodeType():
            return value.co_code, value.co_names, value.co_consts
        case partial():
            return value.func, value.args, value.keywords
        case FunctionType():
            cells = inspect.getclosurevars(value).nonlocals
            return value.__code__, value.__defaults__, value.__kwdefaults__, cells, _globals(value)
    kind = value if isinstance(value, type) else type(value)
    if isinstance(evaluate := getattr(kind, "evaluate", None), FunctionType):  # an adapter
        state = getattr(value, "__dict__", {}).items()
        return evaluate, {name: v for name, v in state if isinstance(v, str | float | int)}
    if callable(value) and not isinstance(value, type):  # a method, a wrapper or an object
        inner = getattr(value, "__func__", None) or getattr(value, "__wrapped__", None)
        call = inner or type(value).__call__
        return (call,) if isinstance(call, FunctionType) else ()
    return ()


def _globals(function: FunctionType) -> dict[str, object]:
    """Return the globals that a function names, less callables from other modules."""
    named = {name: function.__globals__.get(name) for name in _names(function.__code__)}
    return {
        name: value
        for name, value in named.items()
        if not callable(value) or getattr(value, "__module__", None) == function.__module__
    }


def _names(code: CodeType) -> Iterator[str]:
    """Yield the names that `code` uses, in its comprehensions and inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
