"""Reads multiple-choice rows. The options are lettered, and the answer becomes a letter."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from string import ascii_uppercase as LETTERS
from typing import Any

from evofleet.client.data.columns import key, named
from evofleet.client.data.layouts import OPTION_LISTS, OPTION_SERIES, STEM
from evofleet.client.data.logs import has_gold
from evofleet.client.data.row import Findings, Row
from evofleet.client.data.values import json_of, text_in
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip, fold, tidy

_LETTER = re.compile(r"\(?([A-Za-z])[.):]?")
_LETTERED = re.compile(r"\(?([A-Za-z]) ?[.):]\s*(.+)", re.DOTALL)
_NUMBER = re.compile(r"(\d{1,2})(\.0+)?([eE]\+?0+)?")


@dataclass(frozen=True)
class _Options:
    texts: tuple[str, ...]
    columns: tuple[str, ...]
    labels: tuple[str, ...] = ()  # where the data has its own
    stem: str | None = None  # the question, where it shares a cell with the options


def _by_label(answer: str, options: _Options) -> int | None:
    return options.labels.index(answer) if answer in options.labels else None


def _by_text(answer: str, options: _Options) -> int | None:
    for form in (tidy, fold):  # options may differ only in their case
        if form(answer) in (texts := list(map(form, options.texts))):
            return texts.index(form(answer))
    return None


def _by_letter(answer: str, options: _Options) -> int | None:
    found = _LETTER.fullmatch(answer)
    if not found and (found := _LETTERED.fullmatch(answer)) and _by_text(found[2], options) is None:
        return None
    return LETTERS.index(found[1].upper()) if found else None


def _from_0(answer: str, _: _Options) -> int | None:
    return int(found[1]) if (found := _NUMBER.fullmatch(answer)) else None


def _from_1(answer: str, _: _Options) -> int | None:
    return int(found[1]) - 1 if (found := _NUMBER.fullmatch(answer)) else None


_Reading = Callable[[str, _Options], int | None]
_READINGS: dict[_Reading, str] = {
    _by_label: "label",
    _by_text: "text",
    _by_letter: "letter",
    _from_0: "number, counted from 0",
    _from_1: "number, counted from 1",
}


def with_choices(rows: list[Row], context: Collection[str], findings: Findings) -> list[Row]:
    """Return the rows with their options lettered. Columns in `context` stay as they are.

    All answers must name their options in the same way, since one row cannot show whether its 2 is
    a text, the second option or the third.
    """
    found = [(row, _options(row, context)) for row in rows]
    asked = [(row, options) for row, options in found if options and has_gold(row)]
    if not asked:
        has_answers = any(map(has_gold, rows))
        return [_lettered(row, each) if each and not has_answers else row for row, each in found]
    misfits = {
        reading: [row for row, options in asked if not _letters(reading, row, options)]
        for reading in _readings(*asked[0])
    }
    reading = min(misfits, key=lambda each: len(misfits[each]))
    if 2 * len(misfits[reading]) > len(asked):  # these are not options to choose from
        row, options = asked[0]
        if len(options.columns) > 2:  # a list would still be sent, as context
            findings.warnings.append(
                f"{row.where}: the columns {options.columns[0]!r} to {options.columns[-1]!r} are "
                "not sent as options, since most answers give no option's text, letter or number."
            )
        return rows
    if misfits[reading]:
        row = misfits[reading][0]
        raise BadInput(
            f"{row.where}: the other answers give an option's {_READINGS[reading]}, but "
            f"{clip(row.answer or '', 80)!r} is that of none. If these are not options to choose "
            "from, name their column with --context-column"
        )
    findings.notes.append(f"An answer is an option's {_READINGS[reading]}.")
    return [
        _lettered(row, options, _letters(reading, row, options)) if options else row
        for row, options in found
    ]


def _readings(row: Row, options: _Options) -> list[_Reading]:
    """Return the ways to read an answer, with the one that wins a tie first."""
    numbers = [_from_1, _from_0] if options.columns[0].endswith("1") else [_from_0, _from_1]
    if list(map(key, options.columns)) == ["a", "b"]:  # often two values to compare, under 0 or 1
        numbers = []
    cells = row.cells
    listed = cells[options.columns[0]]
    are_texts = not isinstance(listed, list) or isinstance(listed[0], str)
    if are_texts and isinstance(cells[row.answer_column or ""], int):
        return [*numbers, _by_label, _by_text, _by_letter]
    return [_by_label, _by_text, _by_letter, *numbers]


def _letters(reading: _Reading, row: Row, options: _Options) -> tuple[str, ...]:
    """Return the letters of the options that the row's answer and its aliases name."""
    places = (reading(answer, options) for answer in (row.answer, *row.aliases) if answer)
    return tuple(
        dict.fromkeys(LETTERS[p] for p in places if p is not None and 0 <= p < len(options.texts))
    )


def _lettered(row: Row, options: _Options, letters: tuple[str, ...] = ()) -> Row:
    listing = "\n".join(map("{}. {}".format, LETTERS, options.texts))
    question = options.stem or row.input
    if row.chat:  # its `input` is only a transcript
        row = row.with_input(question, _ending_with(row.chat, listing), options.columns, question)
    else:
        merged = () if options.stem else options.columns
        row = row.with_input(f"{question}\n\n{listing}", None, merged, question)
    row = row.with_parts(dict.fromkeys(options.columns, "options"))
    row = replace(row, choices=options.texts)
    return replace(row, answer=letters[0], aliases=letters[1:]) if letters else row


def _ending_with(chat: str, listing: str) -> str:
    """Return the chat with the options in its last message. A stored chat already has them."""
    *earlier, last = json.loads(chat)
    content, part = last["content"], {"type": "text", "text": listing}
    if isinstance(content, str):
        content = content if content.endswith(listing) else f"{content}\n\n{listing}"
    elif part not in content:
        content = [*content, part]
    return json_of([*earlier, last | {"content": content}])


def _options(row: Row, context: Collection[str]) -> _Options | None:
    taken = {fold(name or "") for name in (row.input_column, row.answer_column)}
    listed, series = _columns(row.names.difference(taken, context))
    if not (listed or series or row.input.startswith("{")):
        return None
    cells = row.cells
    names = {fold(name): name for name in cells}
    question = cells.get(row.input_column or "")
    if isinstance(question, dict) and STEM in question and (inner := named(OPTION_LISTS, question)):
        options = _parsed(question[inner], (row.input_column or "",))
        return options and replace(options, stem=text_in(question[STEM]))
    if listed:
        return _parsed(cells[names[listed]], (names[listed],))
    values = [cells[names[name]] for name in series]
    while values and text_in(values[-1]) is None:  # this question has fewer options
        values.pop()
    return _parsed(values, tuple(names[name] for name in series))


@lru_cache(maxsize=64)
def _columns(names: frozenset[str]) -> tuple[str | None, list[str]]:
    """Return the column that lists options, and the longest series of columns with one each."""
    by_key = {key(name): name for name in names}
    longest = max((list(takewhile(by_key.__contains__, s)) for s in OPTION_SERIES), key=len)
    return named(OPTION_LISTS, names), [by_key[name] for name in longest if longest[1:]]


def _parsed(value: Any, columns: tuple[str, ...]) -> _Options | None:
    """Return the options in a cell, or None if it holds something else."""
    labels: list[Any] = []
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):  # then it is plain text
            value = json.loads(value)
    match value:
        case {"text": list(texts), "label": list(labels)}:
            pass
        case Mapping() if "".join(value).upper() == LETTERS[: len(value)]:
            texts = list(value.values())
        case [*items] if all(isinstance(i, dict) and {"text", "label"} <= i.keys() for i in items):
            texts, labels = [i["text"] for i in items], [i["label"] for i in items]
        case [*texts]:
            pass
        case _:
            return None
    if not 2 <= len(texts) <= len(LETTERS) or any(isinstance(t, list | dict) for t in texts):
        return None
    texts = [(text_in(text) or "").strip() for text in texts]
    marked = [found for text in texts if (found := _LETTERED.fullmatch(text))]
    if "".join(found[1] for found in marked).upper() == LETTERS[: len(texts)]:
        texts = [found[2] for found in marked]
    return _Options(tuple(texts), columns, tuple(map(str, labels)))
