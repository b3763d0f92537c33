"""From a file or a list to checked rows, each with its input and answer found."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evofleet.client.files import LARGEST_FILE, LONGEST_ROW, read_jsonl
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.examples import Split, as_text
from evofleet.pipelines.text import clip, fold, well_formed

_MOST_ROWS = 200_000
_DEEPEST = 32
_NAMES = {"input": ("input", "question", "text"), "answer": ("answer", "label", "expected")}
_HARD = {"hard": ("true", "yes", "y", "x", "1", "1.0"), "difficulty": ("hard",)}


@dataclass(frozen=True)
class Row:
    where: str
    json: str
    names: frozenset[str]  # of its columns, folded
    input: str
    input_column: str | None
    answer: str | None
    answer_column: str | None
    hard: bool


@dataclass(frozen=True)
class Columns:
    """The columns that the user chose, and those that the run cannot do without."""

    input: str | None
    answer: str | None
    needs_input: bool
    needs_answer: bool


def read_rows(split: Split, source: object, columns: Columns) -> list[Row]:
    rows, size = list[Row](), 0
    for where, value in _values(split, source):
        rows.append(_row(where, value, columns))
        size += len(rows[-1].json)
        if len(rows) > _MOST_ROWS or size > LARGEST_FILE:
            limits = f"{_MOST_ROWS:,} rows and {LARGEST_FILE >> 20} MB"
            raise BadInput(f"{where}: a set holds at most {limits}")
    if not rows:
        named = source if isinstance(source, str | os.PathLike) else split
        raise BadInput(f"{named}: there are no rows")
    return rows


def _values(split: Split, source: object) -> Iterator[tuple[str, object]]:
    if isinstance(source, str | os.PathLike):
        return read_jsonl(Path(source))
    if isinstance(source, Iterable) and not isinstance(source, Mapping):
        return ((f"{split}[{index}]", value) for index, value in enumerate(source))
    raise BadOption(split, "must be the path of a JSONL file, or a list of dicts")


def _row(where: str, value: object, columns: Columns) -> Row:
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise BadInput(f"{where}: a row must map column names to values, not {_shown(value)}")
    text = _json(where, value)
    input_column = _column(where, value, "input", columns.input, columns.needs_input)
    answer_column = _column(where, value, "answer", columns.answer, columns.needs_answer)
    input, answer = (_cell(value, name) for name in (input_column, answer_column))
    if columns.needs_input and input is None:
        raise BadInput(f"{where}: the row has no input: {input_column!r} is empty")
    if columns.needs_input and isinstance(value[input_column], list):
        raise BadInput(f"{where}: the input must be text, and {input_column!r} is a list")
    if columns.needs_answer and answer is None:
        raise BadInput(f"{where}: the row has no answer: {answer_column!r} is empty")
    names = frozenset(map(fold, value))
    hard = any(
        fold(as_text(value[name])) in _HARD[fold(name)] for name in value if fold(name) in _HARD
    )
    return Row(where, text, names, input or text, input_column, answer, answer_column, hard)


def _json(where: str, row: Mapping[str, object]) -> str:
    level: list[object] = [row]
    for _ in range(_DEEPEST + 1):
        level = [child for value in level for child in _children(value)]
        if not level or len(level) > LONGEST_ROW:
            break
    if level:
        raise BadInput(f"{where}: the row is too large, or nested more than {_DEEPEST} deep")
    try:
        text = well_formed(json.dumps(dict(row), ensure_ascii=False))
    except (TypeError, ValueError) as error:
        raise BadInput(f"{where}: a row may hold only JSON values: {error}") from error
    if len(text) > LONGEST_ROW:
        raise BadInput(f"{where}: the row is longer than {LONGEST_ROW:,} characters")
    return text


def _children(value: object) -> Iterable[object]:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple) else ()


def _column(
    where: str, row: Mapping[str, object], role: str, chosen: str | None, needed: bool
) -> str | None:
    wanted = (fold(chosen),) if chosen else _NAMES[role]
    found = [chosen] if chosen in row else [name for name in row if fold(name) in wanted]
    if len(found) == 1:
        return found[0]
    if found and needed:
        problem = f"both {found[0]!r} and {found[1]!r} could be the {role}"
    elif needed or chosen:
        problem = f"the row has no {role}: it needs {' or '.join(map(repr, wanted))}"
        problem += f", and has {_shown(list(row))}"
    else:
        return None
    raise BadInput(f"{where}: {problem}. The option {role}_column chooses a column")


def _cell(row: Mapping[str, object], column: str | None) -> str | None:
    value = None if column is None else row[column]
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    text = well_formed(as_text(value))
    return text if text.strip() else None


def _shown(value: object) -> str:
    return clip(repr(value), 200)
