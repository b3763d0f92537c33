"""Metrics that score a JSON reply, field by field against the answer or against a schema."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.scoring.answer_extraction import statements
from evofleet.pipelines.text import clip, fold

_OPENING = re.compile(r'\{\s*["}]|\[\s*[-\d"\[\]{tfn]')
_MOST_COMPLAINTS, _MOST_OPENINGS = 8, 200


def json_in(text: str) -> Any:
    """Parse `text` as JSON, or else the JSON that stands in it. Raise `ValueError` if none does.

    Of several values, the one that is stated as the answer wins, and then the last object.
    """
    try:
        return _parsed(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if not (found := list(_values_in(text))):
            raise
    stated = [v for each in statements(text) for at, _, v in found if each.start < at <= each.end]
    objects = [value for _, _, value in found if isinstance(value, dict)]
    longest = max(found, key=lambda each: each[1] - each[0])[2]  # and not a footnote's [1]
    if isinstance(longest, list) and not stated:
        return longest
    return stated[0] if stated else objects[-1]


def _values_in(text: str) -> Iterator[tuple[int, int, Any]]:
    """Yield the start, end and value of each outermost object or array in `text`."""
    decoder, at = json.JSONDecoder(), 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, at)):
            return
        try:
            value, at = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:  # what it held so far is no value of its own
            at = max(error.pos, opening.start() + 1)
        else:
            yield opening.start(), at, value


def by_fields(reply: str, answer: str) -> tuple[float, str]:
    """Return the share of the answer's fields that the reply has right, and feedback.

    Extra fields in the reply cost nothing.
    """
    try:
        given = json_in(reply)
    except ValueError as error:
        return 0, f"The reply is not JSON: {error}."
    faults = list(field_faults(json_in(answer), given, ""))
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


@lru_cache(maxsize=16)
def validator(schema: str) -> Any:
    """Return a validator for a JSON schema. It never fetches a remote `$ref`."""
    from jsonschema import Draft202012Validator, validators  # slow to import
    from referencing import Registry

    loaded = json.loads(schema)
    kind = validators.validator_for(loaded, default=Draft202012Validator)
    return kind(loaded, registry=Registry())  # an empty one fetches no $ref


def field_faults(expected: Any, given: Any, path: str) -> Iterator[str | None]:
    """Yield, for each field of `expected`, what is wrong with it in `given`, or None."""
    if isinstance(expected, dict) and expected:
        for name, value in expected.items():
            inner = given.get(name, ...) if isinstance(given, dict) else ...
            yield from field_faults(value, inner, f"{path}.{name}" if path else name)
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
