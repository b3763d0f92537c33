"""Exports that no evofleet would write, made from one that a release wrote."""

import gzip

import msgpack

from tests.compatibility.stored import FORMATS


def changed(change):
    """The file in which `change(name, pairs)` gives each page's pairs."""
    with gzip.open(FORMATS / "1.finished.evofleet") as file:
        header, *pages, end = msgpack.Unpacker(file)
    pages = [(name, change(name, pairs)) for name, pairs in pages]
    return gzip.compress(b"".join(map(msgpack.packb, (header, *pages, end))))


def without(part):
    return changed(lambda name, pairs: [] if name == part else pairs)


def with_pairs(part, *more):
    """The file with more pairs at the end of a part. They replace any that have their fields."""
    return changed(lambda name, pairs: [*pairs, *more] if name == part else pairs)


def with_sizes(**sizes):
    def change(name, pairs):
        version, entry = msgpack.unpackb(pairs[0][1]) if name == "log" else (1, {})
        if entry.get("kind") == "started":
            entry["spec"]["sizes"] |= sizes
            pairs[0][1] = msgpack.packb([version, entry])
        return pairs

    return changed(change)


def expanding(start, megabytes, unit=b"\x90"):
    """A header, then `start`, then so many megabytes of one unit: by default, an empty list."""
    header = msgpack.packb(["evofleet run", 1, "hostile"])
    return gzip.compress(header + start) + gzip.compress(unit * (2**20 // len(unit))) * megabytes


def _length(marker, megabytes):
    return marker + (megabytes * 2**20).to_bytes(4, "big")


_ARRAY, _BYTES, _LOG = b"\xdd", b"\xc6", b"\x92\xa3log"
_ENTRY = _LOG + b"\x91\x92" + msgpack.packb(b"1-0")

# Each makes a file, and has a pattern of the reason why it is refused.
HOSTILE = {
    "a page of lists": (lambda: expanding(_LOG + _length(_ARRAY, 56), 56), "wrong length"),
    "a list for a record": (lambda: expanding(_ENTRY + _length(_ARRAY, 56), 56), "max_array_len"),
    "a record of lists": (
        lambda: expanding(_ENTRY + _length(_BYTES, 56) + _length(_ARRAY, 55), 56),
        "too large to import: a record unpacks to more than 500,000 values",
    ),
    "empty pages": (lambda: expanding(b"", 56, _LOG + b"\x90"), "too large to import"),
    "two million islands": (lambda: with_pairs("meta", [b"islands", b"2000000"]), "'islands'"),
    "a billion rows": (lambda: with_sizes(rungs=[10**9]), "more than 1,000,000 rows"),
    "no traces": (lambda: without("traces"), "traces lacks"),
}
