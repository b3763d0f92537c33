"""Reads the user's files, within a size limit."""

import codecs
import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from evofleet.client.data.row import Findings
from evofleet.pipelines.errors import BadInput, BadOption

LARGEST_FILE = 128 * 2**20  # bytes
LONGEST_ROW = 2**20  # characters
MOST_ROWS = 200_000
TOO_MUCH = f"a set holds at most {MOST_ROWS:,} rows and {LARGEST_FILE >> 20} MB"
_LARGEST_TEXT = 16 * 2**20  # bytes; the longest prompt fits, even with each character escaped


def check_count(rows: Iterable[tuple[str, object]]) -> None:
    """Refuse too many rows before any is checked, which takes far longer than counting."""
    for where, _ in islice(rows, MOST_ROWS + 1, None):  # the last may be a total
        raise BadInput(f"{where}: {TOO_MUCH}")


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
    """Return the text of a file that is not data, such as a prompt."""
    return _decoded(path, read_bytes(path, _LARGEST_TEXT), None, is_data=False)


def read_data(path: Path, encoding: str | None, findings: Findings) -> str:
    """Return a data file's text, and warn if the run's one encoding seems not to be this file's."""
    data = read_bytes(path)
    text = _decoded(path, data, encoding, is_data=True)
    is_other = encoding and not data.isascii() and "utf-8" not in codecs.lookup(encoding).name
    if is_other and data.decode(errors="ignore").encode() == data:
        findings.warnings.append(
            f"{path}: it is read as {encoding}, but is valid UTF-8 too, so its text is probably "
            "garbled. --encoding applies to every file of the run: save them all as UTF-8, and "
            "leave it out."
        )
    return text


def _decoded(path: Path, data: bytes, encoding: str | None, *, is_data: bool) -> str:
    """Return a file's text, with every kind of line ending as a newline.

    The option `encoding` applies only to data, so only an error about data names it.
    """
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        remedy = ", or give its encoding, as in --encoding cp1252 for Excel's CSV on Windows"
        problem = f"this is not {encoding or 'UTF-8'} text; save the file as UTF-8"
        raise BadInput(f"{path}:{line}: {problem}{remedy if is_data else ''}") from error
    except (LookupError, ValueError) as error:
        raise BadOption("encoding", f"{encoding!r} is not the name of a text encoding") from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
