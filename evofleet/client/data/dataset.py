"""Holds a run's train, val and test rows, each in its seeded order."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from random import Random
from typing import Self

from evofleet.client.data.columns import CONTEXT, Columns
from evofleet.client.data.rows import Row, read_rows
from evofleet.client.options.settings import MOST_SPLIT_OFF, Settings
from evofleet.pipelines.data.examples import VALUE, Example, Split, row_id
from evofleet.pipelines.data.messages import placeholders
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.text import count, fold


@dataclass(frozen=True)
class Dataset:
    """The checked rows of a run, by split."""

    splits: dict[Split, list[Row]]
    input_slot: str | None
    notes: list[str]
    context: tuple[str, ...] = ()  # the columns that are sent before the input, folded

    @classmethod
    def single_instance(cls, samples: int) -> Self:
        """Return the rows for a run without data. Each is one more score of the same problem."""
        rows = [Row("the problem", json.dumps({VALUE: None}), "")] * samples
        return cls({"train": rows * (2 if samples > 1 else 1), "val": rows, "test": []}, None, [])

    @classmethod
    def read(
        cls,
        settings: Settings,
        columns: Columns,
        objects: dict[str, object] | None,
        *,
        whole: bool = False,
    ) -> Self:
        """Read and shuffle the splits. Without a val set, split one off train, unless `whole` is
        set.
        """
        sources: dict[Split, object] = {
            "train": settings.train,
            "val": settings.val,
            "test": settings.test,
        }
        splits = {
            split: [] if source is None else read_rows(split, source, columns, objects)
            for split, source in sources.items()
        }
        input_column = splits["train"][0].input_column
        for split, rows in splits.items():
            Random(f"{settings.random_seed}/{split}").shuffle(rows)
        notes = []
        if not (splits["val"] or whole):
            splits["train"], splits["val"] = _split_off_val(splits["train"])
            notes.append(
                f"No val set was given, so train was split: {count(len(splits['train']), 'row')} "
                f"to learn from and {len(splits['val']):,} to select on."
            )
        context = _context(settings, list(chain(*splits.values()))) if columns.needs_input else ()
        if context and not settings.context_columns:
            notes.append(f"The column {' and '.join(context)} is sent before each input.")
        return cls(splits, input_column and fold(input_column), notes, context)

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.splits.values())

    def examples(self) -> list[Example]:
        """Return the rows as they are stored."""
        return [
            Example(
                id=row_id(split, position),
                input=row.input,
                answer=row.answer,
                row=row.json,
                input_slot=self.input_slot,
                answer_column=row.answer_column,
                context=self.context,
                chat=row.chat,
            )
            for split, rows in self.splits.items()
            for position, row in enumerate(rows)
        ]

    def hard_rows(self) -> tuple[str, ...]:
        return tuple(row_id("train", i) for i, row in enumerate(self.splits["train"]) if row.hard)

    def overlaps(self) -> Iterator[str]:
        """Yield a warning for each two splits that share inputs."""
        inputs = {
            split: [_content(row) for row in rows if row.input]
            for split, rows in self.splits.items()
        }
        for earlier, later in combinations(inputs, 2):
            seen = set(inputs[earlier])
            if shared := sum(text in seen for text in inputs[later]):
                yield (
                    f"{shared:,} of the {later} rows have an input that is also in {earlier}, "
                    f"so the {later} scores may be optimistic."
                )

    def unfilled(self, prompts: Sequence[str]) -> Iterator[str]:
        """Yield a note for each placeholder that no row fills. Raise if only some rows fill one."""
        for name in sorted(set().union(*map(placeholders, prompts)) - {self.input_slot}):
            lacking = [
                row for row in self if name not in row.names - {fold(row.answer_column or "")}
            ]
            if len(lacking) == sum(map(len, self.splits.values())):
                yield f"No column fills the placeholder {{{name}}}, so it is sent as written."
            elif lacking:
                raise BadInput(f"{lacking[0].where}: the prompt needs the column {name!r}")


def _content(row: Row) -> str:
    return row.chat or fold(row.input)


def _context(settings: Settings, rows: list[Row]) -> tuple[str, ...]:
    """Return the folded names of the columns that are sent before the input."""
    names = frozenset[str]().union(*{row.names for row in rows})
    taken = {fold(name) for name in (rows[0].input_column, rows[0].answer_column) if name}
    for name in settings.context_columns:
        if fold(name) not in names - taken:
            problem = f"the rows have no column {name!r}, beside their input and answer"
            raise BadOption("context_columns", problem)
    wanted = map(fold, settings.context_columns or CONTEXT)
    return tuple(name for name in wanted if name in names - taken)


def _split_off_val(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Split rows into train and val. Equal inputs stay on one side, so that none leaks into val."""
    groups = defaultdict(list)
    for row in rows:
        groups[_content(row)].append(row)
    if len(groups) < 2:
        raise BadOption("train", "needs at least two different inputs, or a val set of its own")
    wanted = min(len(rows) // 2, MOST_SPLIT_OFF)
    train, *others = sorted(groups.values(), key=len, reverse=True)
    val: list[Row] = []
    for group in others:
        (val if len(val) < wanted else train).extend(group)
    return train, val
