"""Reads the user's files, within a size limit."""

import io
import json
from pathlib import Path

from evofleet.pipelines.errors import BadInput

LARGEST_FILE = 128 * 2**20  # bytes
LONGEST_ROW = 2**20  # characters
MOST_ROWS = 200_000


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    limit = limit or LARGEST_FILE
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise BadInput(f"{path}: cannot read it: {getattr(error, 'strerror', error)}") from error
    if len(data) > limit:
        raise BadInput(f"{path}: the file is larger than {limit >> 20} MB")
    return data


def read_text(path: Path) -> str:
    """Return a file's text, with every kind of line ending as a newline."""
    data = read_bytes(path)
    try:
        return io.StringIO(data.decode(json.detect_encoding(data)), newline=None).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from error
