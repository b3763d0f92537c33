"""Reads CSV and TSV files. Every cell stays the text that was typed."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from evofleet.client.data.columns import Columns
from evofleet.client.data.files import LONGEST_ROW, MOST_ROWS, check_count, read_data
from evofleet.client.data.header_detection import (
    HEAD,
    Line,
    filled,
    header_place,
    likeness,
    rows_of,
)
from evofleet.client.data.row import Findings
from evofleet.pipelines.errors import BadInput

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # as Excel reads it
_SAMPLE = 2**18  # characters
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")
_LONGEST_RECORD = 4 * LONGEST_ROW  # with its quotes, its empty cells and its images


def read_delimited(
    path: Path, columns: Columns, findings: Findings
) -> Iterator[tuple[str, object]]:
    text = read_data(path, columns.encoding, findings).rstrip("\x1a")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() - 1 :], declared[1]
    else:
        separator = _separator(path, text[:_SAMPLE], columns)
    findings.has_semicolons |= separator == ";"
    head = _head(path, text[:_SAMPLE], separator)
    header = [cell for cell in head[header_place(head, columns)][1] if cell] if head else []
    # Spaces after a separator are layout if the header has them too. Else they may be indentation.
    is_spaced = re.search(f'"? *{re.escape(separator)} +"?'.join(map(re.escape, header)), text)
    lines = partial(_lines, path, text, separator, is_spaced=bool(is_spaced and header[1:]))
    if text.count("\n") > MOST_ROWS:
        check_count(rows_of(lines(), columns))
    return rows_of(lines(), columns)


def _head(path: Path, sample: str, separator: str) -> list[Line]:
    head: list[Line] = []
    with suppress(BadInput):  # it is the wrong separator, or the sample ends inside a cell
        head.extend(islice(filled(_lines(path, sample, separator, is_spaced=True)), HEAD))
    return head


def _separator(path: Path, sample: str, columns: Columns) -> str:
    """Return the separator that gives the best header, and then the most rows as wide as that."""

    def merit(separator: str) -> tuple[int, ...]:
        if not (head := _head(path, sample, separator)):
            return ()
        header, *rows = (cells for _, cells in head[header_place(head, columns) :])
        named, width = likeness(header, columns)
        return named, width > 1, sum(len(cells) == len(header) for cells in rows), width

    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    return max(usual + _SEPARATORS, key=merit)


def _lines(path: Path, text: str, separator: str, *, is_spaced: bool) -> Iterator[Line]:
    # Most programs that write tabs quote nothing, so there a quotation mark can be plain text.
    quote = None if separator == "\t" and not _is_quoted(text) else '"'
    line = 1
    try:
        for lines, cells in _records(text, separator, quote, is_spaced):
            yield f"{path}:{line}", cells
            line = lines + 1
    except csv.Error as error:
        raise BadInput(
            f"{path}:{line}: cannot read the row ({error}). A quoted cell must be closed, have "
            f'each " inside it doubled, and hold at most {LONGEST_ROW:,} characters'
        ) from error


def _records(
    text: str, separator: str, quote: str | None, is_spaced: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record after its last line's number. csv itself limits only a cell's length."""
    length = 0

    def lines() -> Iterator[str]:
        nonlocal length
        for line in _LINE.finditer(text):
            length += line.end() - line.start()
            if length > _LONGEST_RECORD:
                raise csv.Error("it is too long")
            yield line[0]

    reader = csv.reader(
        lines(), delimiter=separator, quotechar=quote, skipinitialspace=is_spaced, strict=True
    )
    for cells in reader:
        length = 0
        yield reader.line_num, cells


def _is_quoted(text: str) -> bool:
    """Return whether a TSV uses quoting. It does not if two stray marks would join whole rows."""
    rows = (cells for _, cells in _records(text, "\t", '"', is_spaced=False) if any(cells))
    cells = chain.from_iterable(islice(rows, 2 * MOST_ROWS))  # a file with more is refused anyway
    try:
        joins = sum("\t" in cell and "\n" in cell for cell in cells)
    except csv.Error:
        return False
    widths = filter(None, (line[0].count("\t") for line in _LINE.finditer(text)))
    return not joins or len(set(islice(widths, 2 * MOST_ROWS))) > 1
