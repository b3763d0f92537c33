"""A row of the user's data, and the ids by which a run names rows."""

import json
from functools import lru_cache
from typing import Annotated, Any, Literal, cast

from evofleet.pipelines.records import Record, Since
from evofleet.pipelines.text import fold

Split = Literal["train", "val", "test"]
# An evaluator's example is stored in a single column: VALUE if it has no columns of its own,
# and OBJECT if JSON cannot hold it.
VALUE, OBJECT = "$value", "$object"


@Since(2)
class Logged(Record):
    """A reply from production, with what its user made of it."""

    reply: str
    liked: bool | None = None  # None where it has no rating
    comment: str = ""
    columns: tuple[str, ...] = ()  # those that hold these three, folded


class Example(Record):
    """One row of train, val or test."""

    id: str
    input: str
    answer: str | None
    # The whole row as JSON text, because msgpack cannot hold every JSON number.
    row: str
    input_slot: str | None = None  # the placeholder by which a prompt may place the input
    answer_column: str | None = None  # it never fills a placeholder
    context: tuple[str, ...] = ()  # the columns that are sent before the input, folded
    chat: str | None = None  # messages in JSON, where `input` is only their text
    copy_of: Annotated[str | None, Since(2)] = None  # the first row of its split with this input
    where: Annotated[str, Since(2)] = ""  # its file and line, where it came from a file
    aliases: Annotated[tuple[str, ...], Since(2)] = ()  # answers that are as right as `answer`
    choices: Annotated[tuple[str, ...], Since(2)] = ()  # from A on; `answer` is then a letter
    must_pass: Annotated[bool, Since(2)] = False
    logged: Annotated[Logged | None, Since(2)] = None
    withheld: Annotated[tuple[str, ...], Since(2)] = ()  # the columns of `logged`, folded
    tools: Annotated[str | None, Since(2)] = None  # its own, in JSON, in place of the run's

    @property
    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = json.loads(self.row)
        return columns

    @property
    def others(self) -> str:
        """The text of the columns that play no other part, a line each."""
        columns, hidden = self.columns, self.logged.columns if self.logged else ()
        hidden += ("tools", "functions") if self.tools else ()
        if self.input == self.row or columns.keys() & {VALUE, OBJECT}:
            return ""
        return "\n".join(
            f"{name}: {text}"
            for name, value in columns.items()
            if name != self.answer_column
            and fold(name) not in hidden
            and (text := as_text(value)) not in (self.input, "")
        )


def row_id(split: Split, position: int) -> str:
    """Return a row's id, such as "val:7": its place in the run's seeded order of that split."""
    return f"{split}:{position}"


@lru_cache(maxsize=32)
def first_rows(split: Split, size: int) -> tuple[str, ...]:
    """Return the ids of a split's first `size` rows."""
    return tuple(row_id(split, position) for position in range(size))


def split_of(row: str) -> Split:
    return cast(Split, row.partition(":")[0])


def as_text(value: object) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
