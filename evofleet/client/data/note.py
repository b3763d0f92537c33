"""Writes the note that says which column plays which part."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from evofleet.client.data.row import Row
from evofleet.pipelines.text import clip, fold

_MOST_NAMED = 12  # columns for one part


def columns_note(rows: Sequence[Row], context: Collection[str], placed: Collection[str]) -> str:
    """Return the note for a task model's rows. `placed` holds the prompt's placeholders."""
    parts: dict[str, dict[str, None]] = defaultdict(dict, input={}, answer={})
    shapes = {(r.input_column, r.answer_column, r.parts, r.names): r for r in rows}.values()
    for row in shapes:
        own = dict(row.parts)
        parts["input"][fold(row.input_column or "")] = None
        if (answer := fold(row.answer_column or "")) not in own:
            parts["answer"][answer] = None
        for name, part in own.items():
            parts[part][name] = None
    names = dict.fromkeys(fold(name) for row in shapes for name in row.cells)
    parts["input"] |= dict.fromkeys(n for row in rows for n in row.merged - dict(row.parts).keys())
    parts["context"] = dict.fromkeys(name for name in context if name not in placed)
    given = parts["input"] | parts["answer"]
    parts["placeholders"] = dict.fromkeys(n for n in names if n in placed and n not in given)
    used = set[str]().union(*parts.values())
    parts["unused"] = dict.fromkeys(name for name in names if name not in used)
    said = (f"{part} {listed}" for part, each in parts.items() if (listed := _listed(each)))
    return f"Columns: {'; '.join(said)}."


def evaluator_note(rows: Sequence[Row]) -> str | None:
    """Return the note for an evaluator's rows, if they have columns."""
    shapes = {row.names: row for row in rows if row.names}.values()
    names = _listed(dict.fromkeys(name for row in shapes for name in row.cells))
    return f"The evaluator gets every column: {names}." if names else None


def _listed(names: Collection[str]) -> str:
    shown = [repr(clip(name, 60)) for name in names if name]
    more = len(shown) - _MOST_NAMED
    return ", ".join(shown[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
