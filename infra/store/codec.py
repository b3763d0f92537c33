"""A stored value is msgpack, in the form `[format, payload]`.

A value is written in the oldest format that can hold it, going by its `Since` markers.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgpack
from pydantic import TypeAdapter

from evofleet.pipelines.errors import StackError
from evofleet.pipelines.records import FIRST_FORMAT, Record, Since, markers_of, parts_of
from evofleet.pipelines.state.log_entries import LogEntry

FORMAT = 2  # the newest that this release reads
LARGEST_SPEC = 4 * 2**20  # bytes; a script hands it to a worker with every task
R = TypeVar("R", bound=Record)


class NewerFormat(StackError):
    """A newer release wrote this value."""

    def __init__(self, found: int) -> None:
        super().__init__(
            f"this data is in format {found}, and this evofleet reads up to format {FORMAT}; "
            "upgrade evofleet"
        )


def pack(record: Record) -> bytes:
    """Encode a record. One that uses nothing marked gets the very bytes of the first format."""
    payload = record.model_dump(mode="json")
    return msgpack.packb([_fixed_format(type(record)) or _strip_unused(record, payload), payload])


def unpack(kind: type[R], packed: bytes) -> R:
    return kind.model_validate(_payload(packed))


def unpack_entry(packed: bytes) -> LogEntry:
    return _entry_validator()(_payload(packed))


@cache
def _entry_validator() -> Callable[[Any], LogEntry]:
    return TypeAdapter(LogEntry).validator.validate_python


def _payload(packed: bytes) -> Any:
    """Return a value's payload in the newest format. Every read of a record passes through here.

    Format 2 only adds, so a payload of format 1 is one of format 2 as it stands. A format that
    renames or reshapes anything must upgrade older payloads here.
    """
    version, payload = msgpack.unpackb(packed)
    if version > FORMAT:
        raise NewerFormat(version)
    return payload


class _MarkedField(NamedTuple):
    name: str
    since: int  # the format that added the field itself
    default: object
    new_values: list[Since]


@cache
def _fixed_format(kind: type[Record]) -> int | None:
    """Return the format of all records of a class with no marked field, which need no walk."""
    return None if _marked_fields(kind) else kind.__since__


@cache
def _marked_fields(kind: type[Record]) -> tuple[_MarkedField, ...]:
    """Return the fields that have a marker, or that can hold a record with one."""
    found = []
    for name, field in kind.model_fields.items():
        markers = markers_of(field)
        inner = (p for p in parts_of(field) if isinstance(p, type) and issubclass(p, Record))
        if markers or any(each.__since__ > FIRST_FORMAT or _marked_fields(each) for each in inner):
            since = max((m.format for m in markers if not m.values), default=FIRST_FORMAT)
            if since > kind.__since__ and field.is_required():
                raise TypeError(f"{kind.__name__}.{name} needs a default, as older values lack it")
            default = field.get_default(call_default_factory=True)
            found.append(_MarkedField(name, since, default, [m for m in markers if m.values]))
    return tuple(found)


def _strip_unused(record: Record, payload: dict[str, Any]) -> int:
    """Remove marked fields at their defaults from a record's dump, and return its format."""
    version = record.__since__
    for name, since, default, new_values in _marked_fields(type(record)):
        value = getattr(record, name)
        if since > FIRST_FORMAT and value == default:
            del payload[name]
            continue
        version = max(version, since)
        for item, dumped in _items(value, payload[name]):
            if isinstance(item, Record):
                version = max(version, _strip_unused(item, dumped))
            else:
                version = max([version, *(m.format for m in new_values if item in m.values)])
    return version


def _items(value: object, dumped: Any) -> Iterator[tuple[object, Any]]:
    """Yield the records, keys and plain values in a field's value, each with its dump."""
    if isinstance(value, dict):
        value, dumped = [*value, *value.values()], [*dumped, *dumped.values()]
    if isinstance(value, list | tuple):
        for pair in zip(value, dumped, strict=True):
            yield from _items(*pair)
    else:
        yield value, dumped
