"""Reads Parquet files, once it is known that their rows fit in memory."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from evofleet.client.data.files import LARGEST_FILE, LONGEST_ROW, MOST_ROWS, TOO_MUCH, read_bytes
from evofleet.pipelines.errors import BadInput

_LARGEST_UNPACKED = 2 * LARGEST_FILE
_BATCH = 256  # rows


def read_parquet(path: Path) -> Iterator[object]:
    data = read_bytes(path)
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        _check_metadata(path, file.metadata)
        _check_texts(path, data, file.schema)
        for batch in file.iter_batches(_BATCH, columns=names):
            # By way of its shortest text, a float32 0.1 does not become 0.10000000149.
            cells = [
                each.cast("string").cast("double") if each.type == pyarrow.float32() else each
                for each in batch.columns
            ]
            yield from pyarrow.record_batch(cells, batch.schema.names).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise BadInput(f"{path}: it is no Parquet file, or is damaged ({error})") from error


def _check_metadata(path: Path, metadata: Any) -> None:
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    unpacked = sum(group.total_byte_size for group in groups)
    values = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
    # In JSON, a value and its comma take two characters or more.
    if metadata.num_rows > MOST_ROWS or unpacked > _LARGEST_UNPACKED or 2 * values > LARGEST_FILE:
        raise BadInput(f"{path}: {TOO_MUCH}")
    if 2 * values > max(metadata.num_rows, 1) * LONGEST_ROW:
        raise BadInput(f"{path}: the row is longer than {LONGEST_ROW:,} characters")


def _check_texts(path: Path, data: bytes, schema: Any) -> None:
    """Measure the texts without copying them. The metadata counts one that repeats only once."""
    texts = [column.path for column in schema if column.physical_type == "BYTE_ARRAY"]
    file, size = pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=texts), 0
    # One column and one row group at a time, as Arrow cannot join nested dictionaries.
    for group in range(file.num_row_groups):
        for text in texts:
            for batch in file.iter_batches(_BATCH, row_groups=[group], columns=[text]):
                size += sum(map(_text_bytes, batch.columns))
                if size > _LARGEST_UNPACKED:
                    raise BadInput(f"{path}: {TOO_MUCH}")


def _text_bytes(array: Any) -> int:
    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return pyarrow.compute.sum(lengths).as_py() or 0
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if hasattr(array, "values") else 0
