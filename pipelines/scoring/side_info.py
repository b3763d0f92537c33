"""Side info: what an evaluator returns beside its score."""

import json
import math
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import Any

from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.text import clip, well_formed, without_binary

_LONGEST_TEXT, _LONGEST_INFO = 8000, 64_000  # characters
_MOST_ITEMS, _MOST_VALUES, _DEEPEST = 50, 2000, 8


def bounded(info: Mapping[Any, object], redact: Callable[[str], str]) -> dict[str, Any]:
    """Return `info` as JSON values, redacted, and clipped to a size that can be stored."""
    values = iter(range(_MOST_VALUES))

    def plain(value: object, depth: int) -> Any:
        if depth > _DEEPEST or next(values, None) is None:
            return "[clipped]"
        if isinstance(value, Mapping):
            items = islice(value.items(), _MOST_ITEMS)
            return {plain(str(name), 0): plain(inner, depth + 1) for name, inner in items}
        if isinstance(value, list | tuple):
            return [plain(inner, depth + 1) for inner in value[:_MOST_ITEMS]]
        if value is None or (isinstance(value, int | float) and abs(value) < math.inf):
            return value
        return clip(well_formed(redact(without_binary(str(value)))), _LONGEST_TEXT)

    whole: dict[str, Any] = plain(info, 0)
    if len(json.dumps(whole)) <= _LONGEST_INFO:
        return whole
    return {name: clip(as_text(v), _LONGEST_INFO // len(whole)) for name, v in whole.items()}


def as_feedback(info: Mapping[str, object], without: Collection[str] = ()) -> str:
    """Format `info` for reflection, a line for each key that is not in `without`."""
    return "\n".join(f"{name}: {as_text(v)}" for name, v in info.items() if name not in without)
