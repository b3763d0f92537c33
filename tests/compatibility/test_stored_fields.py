"""Format 1 stays as 0.1.0 reads it. `formats/1.fields.txt` lists its fields: never edit it."""

from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest

from evofleet.infra.store.adaptive_concurrency import Pace
from evofleet.infra.store.calls import Reply
from evofleet.infra.store.codec import pack, unpack, unpack_entry
from evofleet.infra.store.parked_chains import Waiter
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.records import Record, Since, markers_of
from evofleet.pipelines.reporting.schemas.fleet import Heartbeat, ModelLimit, Retention
from evofleet.pipelines.state.log_entries import LogEntry
from tests.compatibility.stored import FORMATS, load

# Specs, jobs, candidates and outcomes have keys of their own too, but the log holds them all.
ROOTS = {
    "log": LogEntry,
    "identity": Identity,
    "row": Example,
    "trace": Trace,
    "reply": Reply,
    "retention": Retention,
    "limit": ModelLimit,
    "pace": Pace,
    "heartbeat": Heartbeat,
    "waiter": Waiter,
}


def unmarked(path, annotation, new_values=()):
    """Yields a line for each type or constant that a value can hold without a marker."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from unmarked(path, parts[0], new_values)
    elif origin is Literal:
        yield from (f"{path}: {value!r}" for value in parts if value not in new_values)
    elif origin in (Union, UnionType):
        for part in parts:
            yield from unmarked(path + tag_of(part), part, new_values)
    elif origin is dict:
        yield from unmarked(f"{path}.key", parts[0], new_values)
        yield from unmarked(f"{path}.*", parts[1], new_values)
    elif origin in (tuple, list):
        for place, part in enumerate(part for part in parts if part is not ...):
            step = "[]" if origin is list or ... in parts else f"[{place}]"
            yield from unmarked(path + step, part, new_values)
    elif isinstance(annotation, type) and issubclass(annotation, Record):
        yield from unmarked_fields(path, annotation)
    else:
        yield f"{path}: {annotation.__name__}"


def unmarked_fields(path, kind):
    for name, field in kind.model_fields.items() if kind.__since__ == 1 else ():
        markers = markers_of(field)
        if all(marker.values for marker in markers):
            new_values = [value for marker in markers for value in marker.values]
            yield from unmarked(f"{path}.{name}", field.annotation, new_values)


def tag_of(member):
    """Returns the `kind` string that tells a record from the others in its union."""
    kind = getattr(member, "model_fields", {}).get("kind")
    return f"({kind.default})" if kind and not kind.is_required() else ""


def stored_fields():
    return {line for name, root in ROOTS.items() for line in unmarked(name, root)}


def test_every_stored_field_is_in_format_1_or_is_marked():
    now, then = stored_fields(), set((FORMATS / "1.fields.txt").read_text().splitlines())
    if lost := sorted(then - now):
        pytest.fail("\n".join(["Stored runs have these. Bring them back:", *lost]))
    if new := sorted(now - then):
        pytest.fail("\n".join(["Released workers would crash on these. Add `Since`:", *new]))


def test_only_a_marker_keeps_an_addition_out_of_format_1():
    class Plain(Record):
        kind: Literal["plain"] = "plain"
        mode: Annotated[Literal["old", "marked", "unmarked"], Since(2, "marked")] = "old"
        marked: Annotated[int, Since(2)] = 0
        unmarked: int = 0

    @Since(2)
    class Marked(Record):
        kind: Literal["marked"] = "marked"

    assert list(unmarked("log", Plain | Marked)) == [
        "log(plain).kind: 'plain'",
        "log(plain).mode: 'old'",
        "log(plain).mode: 'unmarked'",
        "log(plain).unmarked: int",
    ]


@pytest.mark.parametrize(
    ("file", "run"), [("1.finished.msgpack.gz", b"stored"), ("1.killed.msgpack.gz", b"killed")]
)
def test_a_released_value_is_written_back_as_it_was(file, run):
    keys = load(file)["keys"]
    _, log = keys[b"evofleet:{%s}:log" % run]
    _, meta = keys[b"evofleet:{%s}:meta" % run]
    assert pack(unpack(Spec, meta[b"spec"])) == meta[b"spec"]
    for _, entry in log:
        assert pack(unpack_entry(entry[b"fact"])) == entry[b"fact"]
