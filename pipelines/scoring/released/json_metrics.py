"""Metrics that score a JSON reply, field by field against the answer or against a schema."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.scoring.json_metrics import validator
from evofleet.pipelines.text import clip, fold

_FENCED = re.compile(r"```(?:json)?\s*([\[{].*?)```", re.DOTALL | re.IGNORECASE)
_MOST_COMPLAINTS = 8


def json_in(text: str) -> Any:
    """Parse `text`, or its first fenced block, as JSON. Raise `ValueError` if that fails."""
    fenced = None if text.lstrip().startswith(("{", "[")) else _FENCED.search(text)
    try:
        return json.loads(fenced[1] if fenced else text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def by_fields(reply: str, answer: str) -> tuple[float, str]:
    """Return the share of the answer's fields that the reply has right, and feedback.

    Extra fields in the reply cost nothing.
    """
    try:
        given = json_in(reply)
    except ValueError as error:
        return 0, f"The reply is not JSON: {error}."
    faults = list(_faults(json_in(answer), given, ""))
    wrong = [fault for fault in faults if fault]
    return 1 - len(wrong) / len(faults), " ".join(wrong[:_MOST_COMPLAINTS])


def by_schema(reply: str, schema: str) -> str | None:
    """Return how the reply breaks a JSON schema, or None if it is valid."""
    try:
        errors = list(islice(validator(schema).iter_errors(json_in(reply)), _MOST_COMPLAINTS))
    except (ValueError, RecursionError) as error:
        return f"The reply is not JSON: {error}."
    return (
        " ".join(f"At {error.json_path}: {clip(error.message, 300)}." for error in errors) or None
    )


def _faults(expected: Any, given: Any, path: str) -> Iterator[str | None]:
    """Yield, for each field of `expected`, what is wrong with it in `given`, or None."""
    if isinstance(expected, dict) and expected:
        for name, value in expected.items():
            inner = given.get(name, ...) if isinstance(given, dict) else ...
            yield from _faults(value, inner, f"{path}.{name}" if path else name)
    elif given is ...:
        yield f"{path} is missing."
    elif _normal(expected) == _normal(given):
        yield None
    else:
        was, wanted = (clip(json.dumps(v, ensure_ascii=False), 200) for v in (given, expected))
        yield f"{path or 'The reply'} is {was}, and should be {wanted}."


def _normal(value: Any) -> object:
    """Normalize a JSON value for comparison, ignoring the case and spacing of strings."""
    if isinstance(value, list):
        return list(map(_normal, value))
    if isinstance(value, dict):
        return {name: _normal(inner) for name, inner in value.items()}
    if isinstance(value, bool):  # or it would equal 1
        return (as_text(value),)
    return fold(value) if isinstance(value, str) else value
