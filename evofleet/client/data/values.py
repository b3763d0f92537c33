"""Converts a row to JSON, within the limits on its size and depth."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any
from uuid import UUID

from evofleet.client.data.files import LARGEST_FILE, LONGEST_ROW
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import well_formed

_DEEPEST = 32


class NotJson(BadInput):
    """Raised for a row that holds a value with no JSON form."""

    pass


def check_depth(row: object) -> None:
    """Refuse a row that is too deep or too large to be written as JSON.

    A small object can be either, if it holds the same list or text many times.
    """
    level, size = [row], 0
    for _ in range(_DEEPEST + 1):
        level = list(islice(chain.from_iterable(map(_children, level)), LONGEST_ROW + 1))
        if not level:
            return
        size += sum(len(value) for value in level if isinstance(value, str | bytes))
        if len(level) > LONGEST_ROW or size > LARGEST_FILE:
            break
    raise BadInput(f"the row is too large, or nested more than {_DEEPEST} deep")


def json_of(row: object) -> str:
    try:
        return well_formed(json.dumps(row, ensure_ascii=False, default=_plain))
    except (TypeError, ValueError) as error:
        raise NotJson(f"a row may hold only JSON values: {error}") from error


def text_in(value: object) -> str | None:
    """Return a cell's text, or None if it is empty."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    text = as_text(value)
    return text if text.strip() else None


def _children(value: object) -> Iterable[object]:
    if isinstance(value, str):  # the commonest, and a check for a Mapping is slow
        return ()
    if isinstance(value, Mapping):
        return chain(value, value.values())
    return value if isinstance(value, list | tuple) else ()


def _plain(value: Any) -> object:
    if isinstance(value, datetime) and value.timetz() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is none")
