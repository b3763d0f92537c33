"""Reads and renders Jinja in its sandbox, with its default settings."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip, well_formed

SECONDS = 1  # of processor time, so that a busy machine fails no row
LONGEST = 4_000_000  # characters
TOO_SLOW = f"it takes more than {SECONDS} s to render"
TOO_LONG = f"it makes more than {LONGEST:,} characters"
_MOST_BITS = 100_000  # of a power
_OTHER_FILES: tuple[type[nodes.Node], ...] = (
    nodes.Include,
    nodes.Extends,
    nodes.Import,
    nodes.FromImport,
)

Render = Callable[[str, Mapping[str, object]], str]


class BadTemplate(BadInput):
    """A template cannot be read, or does not render with the given values."""


class _Late(BaseException):
    """The deadline has passed. It is no `Exception`, since some filters catch those."""


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        for value, times in ((left, right), (right, left)) if operator == "*" else ():
            repeats = isinstance(value, str | list | tuple) and isinstance(times, int)
            if repeats and len(value) * times > LONGEST:
                raise BadTemplate(TOO_LONG)
        is_power = operator == "**" and isinstance(left, int) and isinstance(right, int)
        if is_power and left.bit_length() * right > _MOST_BITS:
            raise BadTemplate("it computes too large a number")
        return super().call_binop(context, operator, left, right)


# Jinja computes constants while it compiles, where no deadline holds. These two settings stop that.
_SANDBOX = _Sandbox(optimized=False, finalize=jinja2.pass_context(lambda _, value: value))


def render(text: str, values: Mapping[str, object]) -> str:
    """Render `text` in this process, and raise `BadTemplate` if that fails or passes a bound.

    The deadline cannot interrupt a single call into C, so workers call this in a subprocess.
    """
    with _explained():
        template, parts, length = _compiled(text), [], 0
        with _deadline():
            for part in template.generate(values):
                parts.append(part)
                if (length := length + len(part)) > LONGEST:
                    raise BadTemplate(TOO_LONG)
        return well_formed("".join(parts))


def variables(text: str) -> frozenset[str]:
    """Return the names that `text` takes from outside, without running any of it."""
    with _explained():
        tracker = meta.TrackingCodeGenerator(_SANDBOX)
        tracker.optimizer = None  # with which `find_undeclared_variables` computes constants
        tracker.visit(_parsed(text))
        return frozenset(tracker.undeclared_identifiers)


def fields(text: str) -> set[str]:
    """Return the fields that `text` reads of its variables, such as `user.name`."""
    names = variables(text)
    with _explained():
        tree = _parsed(text)
        methods = {id(call.node) for call in tree.find_all(nodes.Call)}
        found = (n for n in tree.find_all((nodes.Getattr, nodes.Getitem)) if id(n) not in methods)
        return {".".join(path) for path in map(_path, found) if path and path[0] in names}


def _path(node: nodes.Node) -> list[str]:
    match node:
        case nodes.Name(name=name):
            return [name]
        case (
            nodes.Getattr(node=owner, attr=key)
            | nodes.Getitem(node=owner, arg=nodes.Const(value=str(key)))
        ):
            return (path := _path(owner)) and [*path, key]
    return []


def _parsed(text: str) -> nodes.Template:
    tree = _SANDBOX.parse(text)
    if any(map(tree.find, _OTHER_FILES)):
        raise BadTemplate("it refers to another file, and a prompt must be whole")
    for block in tree.find_all(nodes.EvalContextModifier):  # its argument is computed at once
        if not all(isinstance(option.value, nodes.Const) for option in block.options):
            raise BadTemplate("autoescape must be true or false")
    return tree


@lru_cache(maxsize=64)
def _compiled(text: str) -> jinja2.Template:
    return _SANDBOX.from_string(_parsed(text))


@contextmanager
def _deadline() -> Iterator[None]:
    """Interrupt this thread's Python code once it has had its time."""
    end, before = time.thread_time() + SECONDS, sys.gettrace()

    def check(*_: object) -> Any:
        if time.thread_time() > end:
            raise _Late
        return check

    sys.settrace(check)
    try:
        yield
    finally:
        sys.settrace(before)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn whatever a template raises into a `BadTemplate` that names the cause."""
    try:
        yield
    except BadTemplate:
        raise
    except _Late:
        raise BadTemplate(TOO_SLOW) from None
    except MemoryError:
        raise BadTemplate("it takes too much memory") from None
    except jinja2.TemplateSyntaxError as error:
        raise BadTemplate(f"line {error.lineno}: {clip(error.message or '', 300)}") from error
    except Exception as error:
        raise BadTemplate(well_formed(clip(f"{type(error).__name__}: {error}", 300))) from error
