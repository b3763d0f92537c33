"""A record that gains a field, a value or a kind stays in format 1 until it uses one."""

from typing import Annotated, Literal

import msgpack
import pytest
from pydantic import Field

from evofleet.infra.store import codec
from evofleet.infra.store.codec import NewerFormat, pack, unpack
from evofleet.pipelines.records import Record, Since


class OldGroup(Record):
    size: int = 1
    gate: Literal["parent", "halving"] = "parent"


class Old(Record):
    group: OldGroup = OldGroup()
    optional: OldGroup | None = None
    listed: tuple[OldGroup, ...] = ()
    named: dict[str, OldGroup] = Field(default_factory=dict)
    params: dict[Literal["temperature"], float] = Field(default_factory=dict)


class Group(Record):
    size: int = 1
    repeats: Annotated[int, Field(ge=1), Since(2)] = 1
    tags: Annotated[list[str], Since(2)] = Field(default_factory=list)
    cap: Annotated[int, Since(2)] | None = None
    gate: Annotated[Literal["parent", "halving", "racing"], Since(2, "racing")] = "parent"


@Since(2)
class Added(Record):
    kind: Literal["added"] = "added"


class New(Record):
    group: Group = Group()
    optional: Group | Added | None = None
    listed: tuple[Group, ...] = ()
    named: dict[str, Group] = Field(default_factory=dict)
    params: dict[Annotated[Literal["temperature", "top_p"], Since(2, "top_p")], float] = Field(
        default_factory=dict
    )
    second: Annotated[Group, Since(2)] = Group()


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"group": {"size": 2, "gate": "halving"}, "params": {"temperature": 1}},
        {"optional": {"size": 2}, "listed": [{}, {"size": 3}], "named": {"racing": {}}},
    ],
)
def test_a_record_that_uses_nothing_new_has_the_old_bytes(given):
    old = msgpack.packb([1, Old(**given).model_dump(mode="json")])
    assert pack(New(**given)) == old
    assert unpack(New, old) == New(**given)


@pytest.mark.parametrize(
    "record",
    [
        Group(repeats=2),
        Group(tags=["a"]),
        Group(cap=0),
        Group(gate="racing"),
        Added(),
        New(group=Group(repeats=2)),
        New(optional=Group(gate="racing")),
        New(optional=Added()),
        New(listed=(Group(), Group(repeats=2))),
        New(named={"a": Group(repeats=2), "b": Group()}),
        New(params={"top_p": 0.5}),
        New(second=Group(size=2)),
    ],
)
def test_a_record_that_uses_something_new_is_refused_by_an_old_reader(record, monkeypatch):
    packed = pack(record)
    assert unpack(type(record), packed) == record
    monkeypatch.setattr(codec, "FORMAT", 1)
    with pytest.raises(NewerFormat, match=r"in format 2, .* up to format 1; upgrade evofleet"):
        unpack(Old, packed)


def test_public_json_has_a_marked_field_at_its_default():
    assert New().model_dump(mode="json")["group"]["repeats"] == 1


def test_a_marked_field_needs_a_default():
    class Careless(Record):
        repeats: Annotated[int, Since(2)]

    with pytest.raises(TypeError, match="repeats needs a default"):
        pack(Careless(repeats=1))
