"""Refuses a workbook that would take too much memory, before openpyxl parses any of it."""

import re
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from evofleet.pipelines.errors import BadInput

_PARSED = re.compile(r"worksheets/|sharedStrings|styles|workbook", re.IGNORECASE)
_MOST_TAGS = 500_000  # that are parsed at once: those of a row, of a text, or of any other part
_BLOCK = 2**18  # bytes


def check_unpacked(path: Path, archive: ZipFile, largest: int) -> None:
    too_large = BadInput(f"{path}: it unpacks to more than {largest >> 20} MB")
    if sum(part.file_size for part in archive.infolist()) > largest:
        raise too_large
    size = 0
    for part in archive.infolist():
        tags, is_parsed = 0, _PARSED.search(part.filename)
        for block in _blocks(archive, part):
            size += len(block)
            if size > largest:
                raise too_large
            ends_one = b"row>" in block or b"si>" in block
            tags = tags + block.count(b"<") if is_parsed and not ends_one else 0
            if tags > _MOST_TAGS:
                raise BadInput(
                    f"{path}: {part.filename} has more than {_MOST_TAGS:,} XML tags in one row or "
                    "list. Save the sheet as CSV"
                )


def _blocks(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    """Yield all that a part unpacks to, even past the size that it states."""
    if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile unpacks others at once
        raise BadZipFile(f"{part.filename} is not compressed as in a workbook")
    unlimited = copy(part)
    unlimited.file_size = 2**62
    with archive.open(unlimited) as file:
        while block := file.read(_BLOCK):
            yield block
