"""Reads the file of a whole run, in memory and time that are bounded by the file's size.

The file is gzipped msgpack: a header, then pages of `[name, pairs]`, then nil. Both formats can
expand a thousandfold or so, so no list is unpacked whole, and a record is measured before use.
"""

import gzip
from collections.abc import Iterator
from typing import IO, Any, cast

import msgpack

_LARGEST_RECORD, _LARGEST_RUN = 2**28, 2**32  # bytes, unpacked
_MOST_IN_A_RECORD = 500_000  # values; a record may list every row of a set
# Any file may unpack to so many bytes and values, and to so many more for each of its own bytes.
_BYTES, _BYTES_PER_BYTE = 2**30, 100
_VALUES, _VALUES_PER_BYTE = 1_000_000, 30
_VALUES_IN_A_PAGE = 100  # what even an empty one counts as, since it takes as long
_ARRAYS, _MAPS = {*range(0x90, 0xA0), 0xDC, 0xDD}, {*range(0x80, 0x90), 0xDE, 0xDF}  # first bytes
_NIL, _ARRAY_OF_TWO = b"\xc0", b"\x92"


class TooLarge(ValueError):
    """The file unpacks to more than a limit."""


class _CountedFile:
    """A file that counts the bytes read from it, as a pipe has no size."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.count = file, 0

    def read(self, size: int) -> bytes:
        self.count += len(data := self._file.read(size))
        return data


class ExportFile:
    """An open export. Read its `header` and then its `pages`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = _CountedFile(file)
        self._unpacker = msgpack.Unpacker(
            gzip.GzipFile(fileobj=cast("IO[bytes]", self._file), mode="rb"),
            max_buffer_size=_LARGEST_RECORD,
            max_array_len=0,
            max_map_len=0,
        )
        self._values = 0

    def header(self) -> tuple[Any, ...]:
        """Return the file's mark, its format and the run's name."""
        return self._array(3)

    def pages(self) -> Iterator[tuple[str, Iterator[tuple[Any, ...]]]]:
        """Yield each page's name and its pairs, which must be read before the next page."""
        while (start := self._unpacker.read_bytes(1)) != _NIL:
            if start != _ARRAY_OF_TWO:
                raise ValueError(
                    "it has something other than a page" if start else "it ends too soon"
                )
            self._values += _VALUES_IN_A_PAGE
            name = self._scalar()
            yield name, self._pairs(name, self._unpacker.read_array_header())

    def _pairs(self, name: str, count: int) -> Iterator[tuple[Any, ...]]:
        for _ in range(count):
            yield (self._scalar(), b"") if name == "said" else self._array(2)

    def _array(self, length: int) -> tuple[Any, ...]:
        if self._unpacker.read_array_header() != length:
            raise ValueError("it has a list of the wrong length")
        return tuple(self._scalar() for _ in range(length))

    def _scalar(self) -> Any:
        try:
            value = self._unpacker.unpack()
        except msgpack.BufferFull:
            raise TooLarge(f"a record unpacks to more than {_LARGEST_RECORD >> 20} MB") from None
        self._values += _values_in(value) if isinstance(value, bytes) else 1
        read, unpacked = self._file.count, self._unpacker.tell()
        if unpacked > _LARGEST_RUN:
            raise TooLarge(f"it unpacks to more than {_LARGEST_RUN >> 30} GB")
        if (
            unpacked > _BYTES + _BYTES_PER_BYTE * read
            or self._values > _VALUES + _VALUES_PER_BYTE * read
        ):
            raise TooLarge("it unpacks to far more than any run of its size")
        return value


def _values_in(packed: bytes) -> int:
    """Return how many values a record holds, without building them. Plain text counts as one."""
    if not packed or (packed[0] not in _ARRAYS and packed[0] not in _MAPS):
        return 1
    unpacker = msgpack.Unpacker(max_buffer_size=len(packed))
    unpacker.feed(packed)
    total, done = 1, 0
    while done < total:
        first = packed[unpacker.tell()]
        if first in _ARRAYS:
            total += unpacker.read_array_header()
        elif first in _MAPS:
            total += 2 * unpacker.read_map_header()
        else:
            unpacker.skip()
        if total > _MOST_IN_A_RECORD:
            raise TooLarge(f"a record unpacks to more than {_MOST_IN_A_RECORD:,} values")
        done += 1
    return total
