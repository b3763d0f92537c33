"""Checks the rows of a split, and finds the input and the answer in each."""

import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from evofleet.client.data import chats, logs
from evofleet.client.data.answers import is_unanswerable
from evofleet.client.data.columns import Columns, key, named
from evofleet.client.data.files import LARGEST_FILE, LONGEST_ROW, MOST_ROWS, TOO_MUCH
from evofleet.client.data.images import Images
from evofleet.client.data.layouts import (
    GENERAL,
    HARD,
    INSTEAD_OF_INPUT,
    MUST_PASS,
    SYSTEM_BESIDE,
    TOOL_COLUMNS,
    TOTALS,
)
from evofleet.client.data.nesting import unnested
from evofleet.client.data.row import Findings, Row
from evofleet.client.data.sources import values_in
from evofleet.client.data.values import NotJson, check_depth, json_of, text_in
from evofleet.pipelines.data.examples import OBJECT, VALUE, Split, as_text
from evofleet.pipelines.data.messages import Message, message, text_of
from evofleet.pipelines.data.tool_calls import as_answer, calls_in
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip, count, fold

__all__ = ["Row", "read_rows"]

_END: tuple[str, object] = ("", None)
_MARKS = HARD | MUST_PASS
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # in a repr, where it would differ from run to run
_SHOWN = 4000  # characters of an object's repr


def read_rows(
    split: Split,
    source: object,
    columns: Columns,
    objects: dict[str, object] | None = None,
    findings: Findings | None = None,
) -> list[Row]:
    """Read and check the rows of one split.

    An evaluator's examples that JSON would alter are put into `objects`, if that is given.
    """
    findings = findings or Findings()
    is_file = isinstance(source, str | os.PathLike)
    folder = Path(str(source)).parent if is_file else Path()
    values = values_in(split, source, columns, findings)
    rows, size = list[Row](), 0
    values = unnested(values, columns) if columns.needs_input else values
    for (where, value), following in pairwise(chain(values, [_END])):
        if is_file and following is _END and (word := _total_in(value)):
            is_data = not columns.needs_input or _is_complete(value, columns)
            outcome = "is read as data. Delete it if it only sums up the others"
            findings.warnings.append(
                f"{where}: the last row begins with {word!r}, and "
                f"{outcome if is_data else 'is left out, as it lacks an input or an answer'}."
            )
            if not is_data:
                break
        try:
            check_depth(value)
            if columns.needs_input:
                row = _for_a_model(where, value, columns, folder)
            else:
                row = _for_an_evaluator(where, value, columns, None if is_file else objects)
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from error
        rows.append(replace(row, is_from_file=True) if is_file else row)
        size += len(row.json) + len(row.chat or "")
        if len(rows) > MOST_ROWS or size > LARGEST_FILE:
            raise BadInput(f"{where}: {TOO_MUCH}")
    rows = logs.rated(rows, columns, findings)
    if columns.needs_input and columns.needs_answer:
        rows = _answered(rows, columns, findings)
    if not rows:
        raise BadInput(f"{source if is_file else split}: there are no rows")
    return rows


def _total_in(value: object) -> str | None:
    """Return a row's first text, if that is a word such as "Total"."""
    cells = value.values() if isinstance(value, Mapping) else ()
    first = next((cell for cell in cells if isinstance(cell, str) and cell.strip()), "")
    return first if fold(first).rstrip(": ") in TOTALS else None


def _is_complete(cells: Any, columns: Columns) -> bool:
    roles = ("input", "answer")[: 1 + columns.needs_answer]
    return all(cells[name] not in (None, "") for r in roles for name in columns.find(r, cells))


def _answered(rows: list[Row], columns: Columns, findings: Findings) -> list[Row]:
    """Return the rows that can be scored. Only those of a rated log may lack an answer."""
    if lacking := [row for row in rows if row.answer is None and not row.logged]:
        where = lacking[0].where
        try:
            name = _column(lacking[0].cells, "answer", columns, needed=True)
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from error
        more = f", as in {count(len(lacking) - 1, 'later row')}" if lacking[1:] else ""
        raise BadInput(f"{where}: the row has no answer: {name!r} is empty{more}")
    kept = [row for row in rows if not is_unanswerable(row)]
    if len(kept) < len(rows):
        findings.warnings.append(
            f"{next(filter(is_unanswerable, rows)).where}: a question with no answer in its text "
            f"cannot be scored. Left out: {count(len(rows) - len(kept), 'such row')}."
        )
    return kept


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
    images, embed = value[image_column] if image_column else None, Images(folder)
    cells = json.loads(json_of({name: v for name, v in value.items() if name != image_column}))
    # An image can be the whole input, and an instruction beside it is then context.
    is_image_alone = images and not columns.input and not columns.find("input", cells, GENERAL)
    input_column = None if is_image_alone else _column(cells, "input", columns, needed=not images)
    given, reply, calls_tools = cells[input_column] if input_column else None, None, False
    if isinstance(given, list) and given:
        is_tagged = columns.reads_tagged_calls and named(TOOL_COLUMNS, cells)
        chat = chats.chat_of(list(map(chats.untagged, given)) if is_tagged else given, embed)
        calls_tools = any(map(calls_in, chat))
        reply = _last_reply(cells, chat, columns)
    elif images:
        chat = [message("user", text_in(given) or "")]
    elif text_in(given or None) is not None or given == 0:
        return _row(where, cells, columns)
    elif (other := named([INSTEAD_OF_INPUT], cells)) and (text := text_in(cells[other])):
        return _row(where, cells, columns).with_input(text, None, [other], bare="")
    else:
        raise BadInput(f"the row has no input: {input_column!r} is empty")
    chat = chats.with_images(chat, images, embed) if images else chat
    if system := _system_column(cells, input_column, chat):
        chat = [message("system", as_text(cells[system])), *chat]
    lines = (
        [f"{turn['role']}: {text_of(turn)}" for turn in chat] if chat[1:] else map(text_of, chat)
    )
    cells[input_column or "input"] = "\n".join(lines)
    row = replace(
        _row(where, cells, columns), chat=json_of(chat), last_reply=reply, calls_tools=calls_tools
    )
    return row.with_parts({image_column: "images", system: "system message"})


def _system_column(cells: dict[str, Any], column: str | None, chat: list[Message]) -> str | None:
    """Return the column that holds the system message of a chat that has none of its own."""
    wanted = SYSTEM_BESIDE.get(fold(column or ""))
    found = named([wanted], cells) if wanted and chat[0]["role"] != "system" else None
    return found if found and text_in(cells[found]) else None


def _last_reply(cells: dict[str, Any], chat: list[Message], columns: Columns) -> str | None:
    """Take a last reply off the chat, and return it. It is the answer, unless a column has one."""
    reply = None
    if chat[-1]["role"] == "assistant":
        calls = calls_in(last := chat.pop())
        reply = as_answer(calls) if calls else text_of(last)
    if reply is not None and not columns.find("answer", cells, GENERAL):
        cells["answer"] = reply
    if not chat or chat[-1]["role"] not in ("user", "tool"):
        raise BadInput("the messages must end with the user's or a tool's, or with one reply to it")
    return reply


def _row(where: str, cells: dict[str, Any], columns: Columns) -> Row:
    text = _bounded(json_of(cells))
    input_column = _column(cells, "input", columns, needed=False)
    names = logs.beside_the_reply(cells, columns)
    # It must be known wherever there is one, so that no placeholder can give it to the model.
    at_risk = columns.needs_input and bool(columns.find("answer", names, GENERAL))
    is_needed = at_risk or (columns.needs_answer and bool(columns.find("answer", names)))
    answer_column = _column(names, "answer", columns, needed=is_needed)
    input, answer = (text_in(cells.get(name or "")) for name in (input_column, answer_column))
    marks = {name: key(name) for name in cells if key(name) in _MARKS}
    set_ = {mark for name, mark in marks.items() if fold(as_text(cells[name])) in _MARKS[mark]}
    row = Row(
        where,
        text,
        input or text,
        _folded(tuple(cells)),
        input_column,
        answer and answer.strip(),
        answer_column,
        hard=bool(set_ & HARD.keys()),
        must_pass=bool(set_ & MUST_PASS.keys()),
    )
    return row.with_parts(
        {name: "hard rows" if mark in HARD else "must-pass rows" for name, mark in marks.items()}
    )


def _column(row: Collection[str], role: str, columns: Columns, *, needed: bool) -> str | None:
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
