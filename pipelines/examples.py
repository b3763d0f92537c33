"""A row of the user's data, and how a run names it."""

import json
from functools import lru_cache
from typing import Any, Literal, cast

from evofleet.pipelines.records import Record

Split = Literal["train", "val", "test"]


class Example(Record):
    id: str
    input: str
    answer: str | None
    # The whole row as JSON text, because msgpack cannot hold every JSON number.
    row: str
    input_slot: str | None = None  # the placeholder by which a prompt may place the input
    answer_column: str | None = None  # it never fills a placeholder

    @property
    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = json.loads(self.row)
        return columns


def row_id(split: Split, position: int) -> str:
    """Names a row by its place in the run's seeded order of that split."""
    return f"{split}:{position}"


@lru_cache(maxsize=32)
def first_rows(split: Split, size: int) -> tuple[str, ...]:
    return tuple(row_id(split, position) for position in range(size))


def split_of(row: str) -> Split:
    return cast(Split, row.partition(":")[0])


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
