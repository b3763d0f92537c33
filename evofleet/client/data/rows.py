"""Checks the rows of a split, and finds the input and the answer in each."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from evofleet.client.data import chats
from evofleet.client.data.columns import Columns
from evofleet.client.data.files import LARGEST_FILE, LONGEST_ROW, MOST_ROWS
from evofleet.client.data.sources import TOO_MUCH, values_in
from evofleet.client.data.values import NotJson, check_depth, json_of, text_in
from evofleet.pipelines.data.examples import OBJECT, VALUE, Split, as_text
from evofleet.pipelines.data.messages import Message, message, text_of
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip, fold

_HARD = {"hard": ("true", "yes", "y", "x", "1", "1.0"), "difficulty": ("hard",)}
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # in a repr, where it would differ from run to run
_SHOWN = 4000  # characters of an object's repr


@dataclass(frozen=True, slots=True)
class Row:
    """One checked row. `where` is its place in the user's data, for error messages."""

    where: str
    json: str
    input: str
    names: frozenset[str] = frozenset()  # of its columns, folded
    input_column: str | None = None
    answer: str | None = None
    answer_column: str | None = None
    hard: bool = False
    chat: str | None = None


def read_rows(
    split: Split, source: object, columns: Columns, objects: dict[str, object] | None = None
) -> list[Row]:
    """Read and check the rows of one split.

    An evaluator's examples that JSON would alter are put into `objects`, if that is given.
    """
    is_file = isinstance(source, str | os.PathLike)
    folder = Path(str(source)).parent if is_file else Path()
    rows, size = list[Row](), 0
    for where, value in values_in(split, source, columns):
        try:
            check_depth(value)
            if columns.needs_input:
                rows.append(_for_a_model(where, value, columns, folder))
            else:
                rows.append(_for_an_evaluator(where, value, columns, None if is_file else objects))
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from error
        size += len(rows[-1].json) + len(rows[-1].chat or "")
        if len(rows) > MOST_ROWS or size > LARGEST_FILE:
            raise BadInput(f"{where}: {TOO_MUCH}")
    if not rows:
        raise BadInput(f"{source if is_file else split}: there are no rows")
    return rows


def _for_an_evaluator(
    where: str, value: object, columns: Columns, objects: dict[str, object] | None
) -> Row:
    if objects is not None and not _survives_json(value):
        objects[where] = value
        has_own = type(value).__repr__ is not object.__repr__ or not hasattr(value, "__dict__")
        shown = clip(_ADDRESS.sub("", repr(value if has_own else vars(value))), _SHOWN)
        return Row(where, json_of({OBJECT: where, "shown": shown}), shown)
    if not _has_columns(value):
        return Row(where, _bounded(json_of({VALUE: value})), as_text(json.loads(json_of(value))))
    return _row(where, json.loads(json_of(value)), columns)


def _for_a_model(where: str, value: Any, columns: Columns, folder: Path) -> Row:
    if not _has_columns(value):
        raise BadInput(f"a row must map column names to values, not {_shown(value)}")
    image_column = _column(value, "image", columns, needed=False)
    images = value[image_column] if image_column else None
    cells = json.loads(json_of({name: v for name, v in value.items() if name != image_column}))
    input_column = _column(cells, "input", columns, needed=not images)
    given = cells[input_column] if input_column else None
    if isinstance(given, list) and given:
        chat = _chat(cells, chats.chat_of(given, folder), columns)
    elif images:
        chat = [message("user", text_in(given) or "")]
    elif text_in(given or None) is None and given != 0:
        raise BadInput(f"the row has no input: {input_column!r} is empty")
    else:
        return _row(where, cells, columns)
    chat = chats.with_images(chat, images, folder) if images else chat
    lines = (
        [f"{turn['role']}: {text_of(turn)}" for turn in chat] if chat[1:] else map(text_of, chat)
    )
    cells[input_column or "input"] = "\n".join(lines)
    return _row(where, cells, columns, json_of(chat))


def _chat(cells: dict[str, Any], chat: list[Message], columns: Columns) -> list[Message]:
    """Return the messages to send. A last reply is the answer, unless a column has one."""
    if chat[-1]["role"] == "assistant":
        answer = text_of(chat.pop())
        if not columns.find("answer", cells):
            cells["answer"] = answer
    if not chat or chat[-1]["role"] != "user":
        raise BadInput("the messages must end with the user's, or with one reply to it")
    return chat


def _row(where: str, cells: dict[str, Any], columns: Columns, chat: str | None = None) -> Row:
    text = _bounded(json_of(cells))
    input_column = _column(cells, "input", columns, needed=False)
    # It must be known wherever there is one, so that no placeholder can give it to the model.
    at_risk = columns.needs_input and bool(columns.find("answer", cells))
    answer_column = _column(cells, "answer", columns, needed=columns.needs_answer or at_risk)
    input, answer = (text_in(cells.get(name or "")) for name in (input_column, answer_column))
    if columns.needs_answer and answer is None:
        raise BadInput(f"the row has no answer: {answer_column!r} is empty")
    names = _folded(tuple(cells))
    marks = (name for name in cells if fold(name) in _HARD) if names & _HARD.keys() else ()
    hard = any(fold(as_text(cells[name])) in _HARD[fold(name)] for name in marks)
    answer = answer and answer.strip()
    return Row(where, text, input or text, names, input_column, answer, answer_column, hard, chat)


def _column(row: Mapping[str, object], role: str, columns: Columns, *, needed: bool) -> str | None:
    """Return the row's column for a role. Raise if one is needed and none or two fit."""
    found = columns.find(role, row)
    if len(found) == 1:
        return found[0]
    if found and needed:
        problem = f"both {found[0]!r} and {found[1]!r} could be the {role}"
    elif needed or getattr(columns, role):
        wanted = " or ".join(map(repr, columns.wanted(role)[0]))
        problem = f"the row has no {role}: it needs {wanted}, and has {_shown(list(row))}"
    else:
        return None
    raise BadInput(f"{problem}. The option {role}_column chooses a column")


@lru_cache(maxsize=64)
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(fold, names))


def _has_columns(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)


def _survives_json(value: object) -> bool:
    try:
        return repr(json.loads(json_of(value))) == repr(value)
    except NotJson:
        return False


def _bounded(text: str) -> str:
    if len(text) > LONGEST_ROW:
        raise BadInput(f"the row is longer than {LONGEST_ROW:,} characters")
    return text


def _shown(value: object) -> str:
    return clip(repr(value), 200)
