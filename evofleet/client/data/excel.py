"""Reads Excel workbooks. A cell is read as the text that it shows."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl

from evofleet.client.data.columns import Columns
from evofleet.client.data.files import LARGEST_FILE, read_bytes
from evofleet.client.data.header_detection import HEAD, Line, filled, likeness, rows_of
from evofleet.client.data.row import Findings
from evofleet.client.data.workbook_size import check_unpacked
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import fold

_LARGEST_UNPACKED = 4 * LARGEST_FILE
_LAST_ROW = 2**20  # Excel's
_NUMBER_FORMAT = re.compile(r"(?P<commas>#,##)?(?P<digits>0+)(?:\.(?P<places>0+))?(?P<percent>%?)")


class _Rounded(str):
    """The text of a number whose format hides some of its digits."""

    exact: str


def read_workbook(path: Path, columns: Columns, findings: Findings) -> Iterator[tuple[str, object]]:
    """Yield the rows of the chosen sheet, or else of the one visible sheet with the columns."""
    data = io.BytesIO(read_bytes(path))
    try:
        check_unpacked(path, ZipFile(data), _LARGEST_UNPACKED)
        with warnings.catch_warnings(action="ignore"):  # of styles, which do not matter here
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if columns.sheet and columns.sheet not in book.sheetnames:
            titles = ", ".join(map(repr, book.sheetnames))
            raise BadInput(f"{path}: it has no sheet {columns.sheet!r}, only {titles}")
        sheet = _own(path, sheets, columns) if columns.own_sheet else None
        sheet = sheet or (book[columns.sheet] if columns.sheet else _choose(path, sheets, columns))
        if sheet:
            yield from _rows(path, sheet, columns, findings)
    except BadInput:
        raise
    except Exception as error:  # a damaged file brings errors of zipfile, XML and openpyxl alike
        problem = "it is no .xlsx workbook, or is damaged or locked by a password"
        raise BadInput(f"{path}: {problem} ({error})") from error


def _own(path: Path, sheets: list[Any], columns: Columns) -> Any:
    """Return the sheet that is named for a set, or None if only one could hold rows anyway."""
    own = next((sheet for sheet in sheets if fold(sheet.title) == columns.own_sheet), None)
    if own and not columns.sheet:
        return own
    if len(_fitting(path, sheets, columns)) > 1:
        raise BadInput(
            f"{path}: it is given for {columns.own_sheet} and for another set, which would get the "
            "same sheet. Name the sheets Train, Val and Test and leave out --sheet, or save each "
            "as a file of its own"
        )
    return None


def _fitting(path: Path, sheets: list[Any], columns: Columns) -> list[Any]:
    named = {
        sheet: max(likeness(cells, columns)[0] for _, cells in head)
        for sheet in sheets
        if (head := list(islice(filled(_lines(path, sheet, strict=False)), HEAD)))
    }
    return [sheet for sheet, found in named.items() if found == max(named.values())]


def _choose(path: Path, sheets: list[Any], columns: Columns) -> Any:
    best = _fitting(path, sheets, columns)
    if len(best) > 1:
        titles = " and ".join(repr(sheet.title) for sheet in best[:2])
        raise BadInput(f"{path}: both the sheets {titles} could hold the rows. --sheet chooses one")
    return best[0] if best else None


def _rows(
    path: Path, sheet: Any, columns: Columns, findings: Findings
) -> Iterator[tuple[str, object]]:
    """Yield a sheet's rows, and warn of the first answer that its format rounds."""
    has_warned = False
    for where, row in rows_of(_lines(path, sheet), columns):
        for name in () if has_warned else columns.find("answer", row):
            if isinstance(cell := row[name], _Rounded):
                has_warned = True
                findings.warnings.append(
                    f"{where}: the answer is read as {cell}, as its format shows it, but the cell "
                    f"holds {cell.exact}, so a reply with those digits is wrong. Give the column "
                    f"{name!r} the format General, or more decimal places, to keep them."
                )
        yield where, row


def _lines(path: Path, sheet: Any, *, strict: bool = True) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(islice(sheet.iter_rows(), _LAST_ROW), 1):
        where = f"{path}, sheet {sheet.title}, row {number}"
        if strict and (error := next((c.value for c in cells if c.data_type == "e"), None)):
            raise BadInput(f"{where}: a cell shows the error {error}")
        yield where, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format or "")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
    return str(value)


def _number(value: float, form: str) -> str:
    """Format a number as Excel shows it in this number format."""
    if not (parts := _NUMBER_FORMAT.fullmatch(form)):
        return f"{value:.15g}"
    places = len(parts["places"] or "")
    width = len(parts["digits"]) + (places and places + 1) + (value < 0)
    form = f"0{width}{',' if parts['commas'] else ''}.{places}{parts['percent'] or 'f'}"
    with localcontext(rounding=ROUND_HALF_UP):  # as Excel rounds
        shown = format(exact := Decimal(f"{value:.15g}"), form)
    if Decimal(shown.replace(",", "").replace("%", "e-2")) == exact:
        return shown
    rounded = _Rounded(shown)
    rounded.exact = format(exact, parts["percent"] or "f")
    return rounded
