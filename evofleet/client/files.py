"""Reading the user's files."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evofleet.pipelines.errors import BadInput

LARGEST_FILE = 128 * 2**20  # bytes
LONGEST_ROW = 2**20  # characters


def read_text(path: Path) -> str:
    """With every kind of line ending as a newline."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise BadInput(f"{path}: the file is larger than {LARGEST_FILE >> 20} MB")
        return io.StringIO(data.decode(json.detect_encoding(data)), newline=None).read()
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from error


def read_jsonl(path: Path) -> Iterator[tuple[str, object]]:
    """Each row, with its file and line."""
    for number, line in enumerate(io.StringIO(read_text(path)), 1):
        # Files that were joined carry a byte order mark at each seam.
        if line := line.lstrip("\ufeff").strip():
            where = f"{path}:{number}"
            yield where, _parse(line, where)


def _parse(line: str, where: str) -> object:
    if line.startswith("["):
        raise BadInput(f"{where}: this is a JSON array; JSONL has one object on each line")
    if len(line) > LONGEST_ROW:
        raise BadInput(f"{where}: the row is longer than {LONGEST_ROW:,} characters")
    try:
        return json.loads(line, object_pairs_hook=_without_repeats, strict=False)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{where}: not JSON ({error.msg}, column {error.colno}); "
            'JSONL has one object on each line, as in {"input": "...", "answer": "..."}'
        ) from error
    except RecursionError as error:
        raise BadInput(f"{where}: the row is nested too deeply") from error
    except ValueError as error:
        raise BadInput(f"{where}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the key {name!r} appears twice")
    return values
