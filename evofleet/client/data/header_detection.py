"""Turns a grid of cells into rows: it finds the header, and skips what is around the data."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from evofleet.client.data.columns import Columns, key
from evofleet.client.data.layouts import KNOWN
from evofleet.pipelines.errors import BadInput

Line = tuple[str, Sequence[str]]  # its place, and its cells
HEAD = 30  # lines that may hold the header


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if any(cell.strip() for cell in line[1]))


def likeness(cells: Sequence[str], columns: Columns) -> tuple[int, int]:
    """Return how much a line looks like the header: the known columns in it, and its width."""
    names = [cell for cell in cells if cell.strip()]
    width = max(place for place, cell in enumerate(cells, 1) if cell.strip())
    return sum(bool(columns.find(role, names)) for role in KNOWN), width


def header_place(head: Sequence[Line], columns: Columns) -> int:
    """Return the header's index. A title above it names no column, and is narrower."""
    marks = [likeness(cells, columns) for _, cells in head]
    named, usual = max(marks)[0], Counter(width for _, width in marks).most_common(1)[0][0]
    needed = ("input", "answer")[: 1 + columns.needs_answer]
    if columns.needs_input or columns.input or columns.answer:
        return next(
            place
            for place, (found, width) in enumerate(marks)
            if (found == named and (named or width >= usual))
            or (width >= usual and all(columns.find(role, head[place][1]) for role in needed))
        )
    return next(i for i, mark in enumerate(marks) if mark[1] >= usual)


def rows_of(lines: Iterable[Line], columns: Columns) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row below the header as a dict, with its place in the file."""
    rest = filled(lines)
    if not (head := list(islice(rest, HEAD))):
        return
    place = header_place(head, columns)
    names = _names(*head[place])
    for where, cells in chain(head[place + 1 :], rest):
        if [cell.strip().lstrip("\ufeff") for cell in cells] == names:  # files were joined here
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise BadInput(
                f"{where}: the row has more cells than the header, which has {len(names)}. "
                "A cell that holds the separator must stand in double quotes"
            )
        pairs = zip_longest(names, cells, fillvalue="")
        yield where, {name: cell for name, cell in pairs if name}


def _names(where: str, cells: Sequence[str]) -> list[str]:
    """Return the header's names. A column without one, such as an index, is later left out.

    Unnamed columns at the end are dropped here, so that a cell below one is an error.
    """
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    ((name, times),) = Counter(key(name) for name in names if name).most_common(1)
    if times > 1:
        raise BadInput(f"{where}: the header has the column {name!r} twice")
    return names
