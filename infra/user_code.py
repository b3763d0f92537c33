"""Finding the user's metric or evaluator, and telling whether it was edited."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType

from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.records import digest

UserFunction = Callable[..., object]


def load(name: str) -> UserFunction:
    """Imports `module:function`."""
    module = name.partition(":")[0]
    if module.endswith(".py") or "/" in module:
        raise BadInput(f"cannot load {name}: name a module, as in metrics:score, and not its file")
    try:
        function: object = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:  # importing runs the user's module
        raise BadInput(f"cannot load {name}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise BadInput(f"{name} is not a function")
    return function


def name_of(function: UserFunction) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def fingerprint(function: UserFunction) -> str:
    """Covers its code, and the helpers and plain constants that it names in its own module."""
    return digest(list(_parts(function, set())))


def _parts(value: object, seen: set[int]) -> Iterator[object]:
    if isinstance(value, str | bytes | float | int | None):
        yield repr(value)
    elif isinstance(value, tuple | frozenset):
        parts = [repr(list(_parts(item, seen))) for item in value]
        yield sorted(parts) if isinstance(value, frozenset) else parts
    elif isinstance(value, CodeType):
        yield value.co_code.hex(), value.co_names
        yield from _parts(value.co_consts, seen)
    elif isinstance(value, partial):
        yield from _parts((value.func, value.args, tuple(value.keywords.items())), seen)
    elif callable(value) and id(value) not in seen:
        seen.add(id(value))
        function = value if inspect.isroutine(value) else type(value).__call__
        if inspect.isfunction(function) or inspect.ismethod(function):
            names = inspect.getclosurevars(function)
            own = [
                named
                for named in names.globals.values()
                if not callable(named) or getattr(named, "__module__", "") == function.__module__
            ]
            used = (function.__code__, function.__defaults__, *names.nonlocals.values(), *own)
            yield from _parts(used, seen)
