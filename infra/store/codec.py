"""Stored values: msgpack, behind a format version."""

from functools import cache
from typing import Any, TypeVar

import msgpack
from pydantic import TypeAdapter

from evofleet.pipelines.errors import StackError
from evofleet.pipelines.facts import Fact
from evofleet.pipelines.records import Record

FORMAT = 1
R = TypeVar("R", bound=Record)


class NewerFormat(StackError):
    def __init__(self, found: int) -> None:
        super().__init__(
            f"this data is in format {found}, and this evofleet reads up to format {FORMAT}; "
            "upgrade evofleet"
        )


def pack(record: Record) -> bytes:
    return msgpack.packb([FORMAT, record.model_dump(mode="json")])


def unpack(kind: type[R], packed: bytes) -> R:
    return kind.model_validate(_payload(packed))


def unpack_fact(packed: bytes) -> Fact:
    return _facts().validate_python(_payload(packed))


@cache
def _facts() -> TypeAdapter[Fact]:
    return TypeAdapter(Fact)


def _payload(packed: bytes) -> Any:
    version, payload = msgpack.unpackb(packed)
    if version > FORMAT:
        raise NewerFormat(version)
    return payload
