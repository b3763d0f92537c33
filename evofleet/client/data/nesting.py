"""Takes rows out of the objects and lists that some layouts put them in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from evofleet.client.data.columns import Columns
from evofleet.client.data.layouts import NESTINGS
from evofleet.pipelines.errors import BadInput

Placed = tuple[str, object]


def unnested(values: Iterable[Placed], columns: Columns) -> Iterator[Placed]:
    """Yield each record that has an input or an image as it is, and the rows inside any other."""
    for where, value in values:
        if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
            is_row = columns.find("input", value) or columns.find("image", value)
            yield from [(where, value)] if is_row else _inside(where, value)
        else:
            yield where, value


def _inside(where: str, record: Mapping[str, Any]) -> Iterable[Placed]:
    for nesting in NESTINGS:
        if nesting.each and isinstance(record.get(nesting.each[0]), list):
            rows = enumerate(_each(where, record, nesting.each), 1)
            return ((f"{where}, question {number}", row) for number, row in rows)
        if nesting.under and all(isinstance(record.get(n), Mapping) for n in nesting.under):
            row = {name: value for name, value in record.items() if name not in nesting.under}
            for name in nesting.under:
                if twice := row.keys() & record[name].keys() - {"id"}:
                    raise BadInput(f"{where}: the row has the column {twice.pop()!r} twice")
                row |= record[name]
            return [(where, row)]
    return [(where, record)]


def _each(where: str, record: object, path: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield the innermost objects, each with the columns of those around it."""
    if not isinstance(record, Mapping) or (path and not isinstance(record.get(path[0]), list)):
        wanted = f"an object with the list {path[0]!r}" if path else "an object"
        raise BadInput(f"{where}: in SQuAD's layout, each item here must be {wanted}")
    if not path:
        yield dict(record)
        return
    around = {name: value for name, value in record.items() if name != path[0]}
    for item in record[path[0]]:
        yield from (around | row for row in _each(where, item, path[1:]))
