"""Finds the variables of a text and fills them from a row's columns, in each template syntax."""

import re
from collections.abc import Mapping
from functools import lru_cache
from string import Formatter
from typing import Any, Literal

from evofleet.pipelines.data import jinja
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.data.jinja import LONGEST, TOO_LONG, BadTemplate, Render
from evofleet.pipelines.text import clip, fold

Syntax = Literal["plain", "jinja", "f-string"]

# Without a syntax, a placeholder's name is one word. In `plain`, it may be any column's heading.
PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}|\{([^\W\d]\w*)\}")
HEADING = re.compile(r"\{\{\s*([^\W\d]\w*+(?:[ ./-]\w++)*+)\s*\}\}|\{([^\W\d]\w*)\}")
_FIELD = re.compile(r"[^\W\d][\w -]*")
_UNBOUNDED_FORMAT = re.compile(r"\d{5}|\{")


def pattern_of(syntax: Syntax | None) -> re.Pattern[str]:
    """Return the pattern of a placeholder in a text that is neither Jinja nor an f-string."""
    return HEADING if syntax else PLACEHOLDER


@lru_cache(maxsize=256)
def variables(text: str, syntax: Syntax | None) -> frozenset[str]:
    """Return the variables of `text` as written, and raise `BadTemplate` if it is malformed."""
    if syntax == "jinja":
        return jinja.variables(text)
    if syntax == "f-string":
        return frozenset(name for _, name, _, _ in _parts(text) if name)
    return frozenset(double or single for double, single in pattern_of(syntax).findall(text))


def fill(text: str, syntax: Syntax | None, columns: Mapping[str, object], render: Render) -> str:
    """Return `text` with its variables filled from the columns of those names, in any case.

    One that has no column is undefined in Jinja, an error in an f-string, and otherwise stays.
    """
    if syntax not in ("jinja", "f-string") and not variables(text, syntax):
        return text
    folded = {fold(name): value for name, value in columns.items()}
    if syntax in ("jinja", "f-string"):
        names = (name for name in variables(text, syntax) if fold(name) in folded)
        values = {name: columns.get(name, folded[fold(name)]) for name in names}
        return render(text, values) if syntax == "jinja" else _formatted(text, values)

    def value(match: re.Match[str]) -> str:
        name = fold(match[1] or match[2])
        return as_text(folded[name]) if name in folded else match[0]

    return pattern_of(syntax).sub(value, text)


def _parts(text: str) -> list[tuple[str, Any, Any, Any]]:
    """Split an f-string. As in LangChain, a field is a name, with no attribute or index."""
    advice = "A literal brace must be doubled"
    try:
        parts = list(Formatter().parse(text))
    except ValueError as error:
        raise BadTemplate(f"{error}. {advice}") from error
    for _, name, spec, _ in parts:
        if name is not None and not _FIELD.fullmatch(name):
            raise BadTemplate(f"{clip(name, 60)!r} in braces is no variable's name. {advice}")
        if _UNBOUNDED_FORMAT.search(spec or ""):
            raise BadTemplate(f"the format of {{{name}}} is nested or too wide")
    return parts


def _formatted(text: str, values: Mapping[str, object]) -> str:
    formatter, written, length = Formatter(), [], 0
    for literal, name, spec, conversion in _parts(text):
        if name and name not in values:
            raise BadTemplate(f"no column fills {{{name}}}")
        try:
            value = format(formatter.convert_field(values[name], conversion), spec) if name else ""
        except (ValueError, TypeError, OverflowError) as error:
            raise BadTemplate(f"{{{name}}}: {error}") from error
        written.append(literal + value)
        if (length := length + len(written[-1])) > LONGEST:
            raise BadTemplate(TOO_LONG)
    return "".join(written)
