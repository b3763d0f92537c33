"""The base class of stored records, the `Since` marker and content hashes."""

import hashlib
import json
from collections.abc import Iterator
from typing import ClassVar, TypeVar, get_args

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

FIRST_FORMAT = 1


class Record(BaseModel):
    """An immutable model that refuses unknown fields, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    __since__: ClassVar[int] = FIRST_FORMAT


_R = TypeVar("_R", bound=Record)


class Since:
    """Since marks a field, some of its values, or a record class as added in a later format.

        seeds: Annotated[int, Since(2)] = 1
        gate: Annotated[Literal["parent", "racing"], Since(2, "racing")] = "parent"

        @Since(2)
        class Rescored(Record): ...

    A stored value gets that format only where it uses what is marked, so older processes serve
    every other run. A marked field is not stored while it has its default. So that default must
    mean what the older release does, and may never change.
    """

    def __init__(self, format: int, *values: object) -> None:
        self.format, self.values = format, values

    def __call__(self, kind: type[_R]) -> type[_R]:
        kind.__since__ = self.format
        return kind


def parts_of(field: FieldInfo) -> Iterator[object]:
    """Yield every type and marker in a field's annotation, without entering other records."""
    pending: list[object] = [field.annotation, *field.metadata]
    while pending:
        yield (part := pending.pop())
        pending += get_args(part)


def markers_of(field: FieldInfo) -> list[Since]:
    """Return a field's `Since` markers, wherever they stand in its annotation."""
    return [part for part in parts_of(field) if isinstance(part, Since)]


def digest(*parts: object) -> str:
    """Return a hash of JSON values that ignores the order of keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
