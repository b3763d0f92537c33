"""CSV and TSV. Every cell stays the text that was typed."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from evofleet.client.data.files import LONGEST_ROW, read_text
from evofleet.client.data.names import Columns
from evofleet.client.data.tables import HEAD, Line, filled, header_place, likeness, rows_of
from evofleet.pipelines.errors import BadInput

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # as Excel reads it
_SAMPLE = 2**18  # characters


def read_delimited(path: Path, columns: Columns) -> Iterator[tuple[str, object]]:
    text = read_text(path).rstrip("\x1a")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() - 1 :], declared[1]
    else:
        separator = _separator(path, text[:_SAMPLE], columns)
    return rows_of(_lines(path, text, separator), columns)


def _separator(path: Path, sample: str, columns: Columns) -> str:
    """The one that gives the best header, and then the most rows as wide as that."""

    def merit(separator: str) -> tuple[int, ...]:
        head: list[Line] = []
        with suppress(BadInput):  # it is the wrong one, or the sample ends inside a cell
            head.extend(islice(filled(_lines(path, sample, separator)), HEAD))
        if not head:
            return ()
        header, *rows = (cells for _, cells in head[header_place(head, columns) :])
        named, width = likeness(header, columns)
        return named, width > 1, sum(len(cells) == len(header) for cells in rows), width

    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    return max(usual + _SEPARATORS, key=merit)


def _lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    # Most programs that write tabs quote nothing, so there a quotation mark can be plain text.
    quote = None if separator == "\t" and not _is_quoted(text) else '"'
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield f"{path}:{line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"{path}:{line}: cannot read the row ({error}). A quoted cell must be closed, have "
            f'each " inside it doubled, and hold at most {LONGEST_ROW:,} characters'
        ) from error


def _is_quoted(text: str) -> bool:
    try:
        return all(True for _ in csv.reader(io.StringIO(text), delimiter="\t", strict=True))
    except csv.Error:
        return False
