"""Reads rows from each kind of source: files, lists, DataFrames and Hugging Face data sets."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evofleet.client.data.columns import Columns
from evofleet.client.data.csv_reader import read_delimited
from evofleet.client.data.json_rows import read_json
from evofleet.client.data.row import Findings
from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.errors import BadInput, BadOption

_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")


def check_applies(sources: Iterable[object], columns: Columns) -> None:
    """Refuse a sheet or an encoding that none of these sources would use."""
    kinds = {Path(each).suffix.lower() for each in sources if isinstance(each, str | os.PathLike)}
    if columns.sheet and kinds.isdisjoint(_WORKBOOKS):
        raise BadOption("sheet", "applies only to an .xlsx workbook, and the data has none")
    if columns.encoding and kinds <= {*_WORKBOOKS, *_PARQUET}:
        raise BadOption("encoding", "applies only to CSV and JSON files, and the data has none")


def columns_for(split: Split, sources: Mapping[Split, object], columns: Columns) -> Columns:
    """Return how to read one set. In a workbook that sets share, each has a sheet of its own."""
    books = {
        name: os.path.realpath(Path(each).expanduser())
        for name, each in sources.items()
        if isinstance(each, str | os.PathLike) and Path(each).suffix.lower() in _WORKBOOKS
    }
    is_shared = [*books.values()].count(books.get(split, "")) > 1
    return replace(columns, own_sheet=split) if is_shared else columns


def values_in(
    split: Split, source: object, columns: Columns, findings: Findings
) -> Iterator[tuple[str, object]]:
    """Yield each row as it was given, with its place."""
    if isinstance(source, str | os.PathLike):
        return _in_file(Path(source), columns, findings)
    return ((f"{split}[{index}]", value) for index, value in enumerate(_records(split, source)))


def _in_file(path: Path, columns: Columns, findings: Findings) -> Iterator[tuple[str, object]]:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return read_delimited(path, columns, findings)
        case suffix if suffix in _WORKBOOKS:
            from evofleet.client.data.excel import read_workbook  # openpyxl is slow to import

            return read_workbook(path, columns, findings)
        case suffix if suffix in _PARQUET:
            return ((f"{path}, row {n}", row) for n, row in enumerate(_parquet(path), 1))
        case ".xls" | ".ods" | ".numbers" | ".gz" | ".zip":
            raise BadInput(f"{path}: save it as CSV, TSV, xlsx, JSON, JSONL or Parquet")
    return read_json(path, columns.encoding, findings)


def _parquet(path: Path) -> Iterator[object]:
    try:
        from evofleet.client.data.parquet import read_parquet
    except ImportError as error:
        raise BadInput(f"{path}: Parquet needs evofleet's extra `parquet`, or pyarrow") from error
    return read_parquet(path)


def _records(split: Split, source: Any) -> Iterable[object]:
    """Return an object's rows. Its kind is told by its methods, so that no library is imported."""
    if hasattr(source, "features"):  # Hugging Face
        return _with_label_names(source)
    if hasattr(source, "itertuples"):  # pandas
        names, rows = map(str, source.columns), source.astype(object).where(source.notna(), None)
        return rows.set_axis(list(names), axis=1).to_dict("records")  # type: ignore[no-any-return]
    for method in ("to_dicts", "to_pylist"):  # Polars and Arrow
        if hasattr(source, method):
            return getattr(source, method)()  # type: ignore[no-any-return]
    if isinstance(source, Iterable) and not isinstance(source, Mapping):
        return source
    raise BadOption(split, "must be a file, a list of rows, a DataFrame or one split of a data set")


def _with_label_names(dataset: Any) -> Iterator[object]:
    """Yield rows with class names, since a model cannot know their numbers. -1 is no label."""
    features = dataset.features or {}
    labels = {name: each.names for name, each in features.items() if hasattr(each, "int2str")}
    for row in dataset:
        known = {c: row[c] is not None and row[c] >= 0 for c in labels}
        yield row | {c: names[row[c]] if known[c] else None for c, names in labels.items()}
