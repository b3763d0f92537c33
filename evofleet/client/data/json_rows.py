"""Reads rows in JSON: one on each line, an array of them, or an object with one such array."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evofleet.client.data.files import MOST_ROWS, check_count, read_data
from evofleet.client.data.layouts import TURNS
from evofleet.client.data.row import Findings
from evofleet.pipelines.errors import BadInput

_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined carry a byte order mark at each seam
_MARK = re.compile(r"[,\[{]")
_MOST_MARKS = 12_000_000
_STEP = 2**16  # characters
_LINES = (".jsonl", ".ndjson")
_FORMS = 'A row is an object, as in {"input": "...", "answer": "..."}'


def read_json(path: Path, encoding: str | None, findings: Findings) -> Iterator[tuple[str, object]]:
    """Yield each row, with its place in the file."""
    text = read_data(path, encoding, findings)
    values = _values(path, text)
    first = list(islice(values, 2))
    is_a_line = first and isinstance(first[0][1], dict) and path.suffix.lower() in _LINES
    rows = _unwrapped(first[0][1]) if len(first) == 1 and not is_a_line else None
    if rows is None:
        if first[1:] and text.count("\n") > MOST_ROWS:
            check_count(_values(path, text))
        return chain(first, values)
    if len(rows) > MOST_ROWS:
        check_count(_numbered(path, rows))
    return _numbered(path, rows)


def _numbered(path: Path, rows: list[object]) -> Iterator[tuple[str, object]]:
    return ((f"{path}, row {number}", row) for number, row in enumerate(rows, 1))


class _Decoder:
    """Decodes a text's values, from a window with a limited number of commas and brackets.

    Each of those makes an object, so `[[],[],...]` takes 25 times its size in memory.
    """

    def __init__(self, text: str) -> None:
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
        self._text = text
        self._move_window(0)

    def value_at(self, start: int) -> tuple[object, int]:
        """Return the value that starts here, and where it ends."""
        try:
            value, end = self._decoder.raw_decode(self._window, start - self._start)
        except json.JSONDecodeError as error:
            is_at_end = error.pos >= len(self._window) or error.msg.startswith("Unterminated")
            if not is_at_end or self._start + len(self._window) == len(self._text):
                raise json.JSONDecodeError(error.msg, self._text, self._start + error.pos) from None
        else:
            return value, self._start + end
        if start == self._start:
            raise ValueError(
                f"one JSON value may have {_MOST_MARKS:,} commas and brackets. If it holds many "
                "rows, save them as JSONL, one on each line"
            )
        self._move_window(start)
        return self.value_at(start)

    def _move_window(self, start: int) -> None:
        text, end, marks = self._text, start, 0
        while end < len(text) and marks <= _MOST_MARKS:
            marks += sum(text.count(mark, end, end + _STEP) for mark in ",[{")
            end += _STEP
        last = _MARK.search(text, end)  # so that no number or escape is cut in two
        self._start, self._window = start, text[start : last.end() if last else None]


def _values(path: Path, text: str) -> Iterator[tuple[str, object]]:
    decoder = _Decoder(text)
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start, where = space.end(), f"{path}:{line}"
        try:
            value, end = decoder.value_at(start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise BadInput(f"{where}: not JSON ({error.msg}, {place}). {_FORMS}") from error
        except RecursionError as error:
            raise BadInput(f"{where}: the row is nested too deeply") from error
        except ValueError as error:
            raise BadInput(f"{where}: {error}") from error
        yield where, value


def _unwrapped(document: object) -> list[object] | None:
    """Return the rows inside a document, or None if the document is itself a row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if document.keys() - {"index"} == {"columns", "data"}:  # pandas' orient "split"
        with suppress(TypeError, ValueError):  # else it is something else
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    arrays = [
        value
        for value in document.values()
        if isinstance(value, list)
        and value
        and isinstance(value[0], dict)
        and "role" not in value[0]
        and tuple(value[0]) not in TURNS
    ]
    if len(arrays) == 1:
        return arrays[0]
    columns = list(document.values())
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        columns = [[column[key] for key in columns[0]] for column in columns]  # as pandas saves it
    if len(columns) > 1 and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the key {name!r} appears twice")
    return values
