"""Holds a run's train, val and test rows, each in its seeded order."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
    sent: frozenset[str] | None = None  # all such columns and placeholders; None for an evaluator
    objects: Mapping[str, object] = field(default_factory=dict)  # by `Row.where`
    are_samples: bool = (
        False  # whether the rows are repeats of one problem, each with its own noise
    )

    @classmethod
    def single_instance(cls, samples: int) -> Self:
        """Return the rows for a run without data. Each is one more score of the same problem."""
        rows = [Row("the problem", json.dumps({VALUE: None}), "")] * samples
        train = rows * (2 if samples > 1 else 1)
        return cls({"train": train, "val": rows, "test": []}, None, [], are_samples=True)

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
        return cls(splits, input_column and fold(input_column), notes, context, None, objects or {})

    def sent_with(self, prompts: Sequence[str]) -> Self:
        """Return the same rows, of which a task model sees only what these prompts send it."""
        filled = frozenset(self.context).union(*map(placeholders, prompts))
        return replace(self, sent=filled - {self.input_slot})

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.splits.values())

    def examples(self) -> list[Example]:
        """Return the rows as they are stored."""
        copies = {split: self.copies(split) for split in self.splits}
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
                copy_of=copies[split].get(position),
            )
            for split, rows in self.splits.items()
            for position, row in enumerate(rows)
        ]

    def copies(self, split: Split) -> dict[int, str]:
        """Return the position of each row that repeats an input, with the id of its first row.

        A model gives copies the same reply, so they are one piece of evidence, whatever their other
        columns hold. An evaluator gets the whole row, so all of it must be the same.
        """
        firsts: dict[Hashable, int] = {}
        rows = () if self.are_samples else self.splits[split]
        places = [firsts.setdefault(self._seen_of(row), place) for place, row in enumerate(rows)]
        return {place: row_id(split, first) for place, first in enumerate(places) if first != place}

    def repeats(self, names: Mapping[Split, str]) -> Iterator[str]:
        """Yield a warning for each of these splits that has copies, under the name given to it."""
        for split, name in names.items():
            if copies := len(self.copies(split)):
                rows = len(self.splits[split])
                inputs = count(rows - copies, "different input")
                yield (
                    f"The {rows:,} {name} rows have only {inputs}. "
                    "Every row counts in a mean, but copies count once as evidence."
                )

    def _seen_of(self, row: Row) -> Hashable:
        """Return what the task model or the evaluator sees of a row."""
        if self.sent is None:
            return id(self.objects[row.where]) if row.where in self.objects else row.json
        cells = json.loads(row.json).items() if self.sent & row.names else ()
        sent = {fold(name): value for name, value in cells if name != row.answer_column}
        return _content(row), *(repr(sent.get(name)) for name in sorted(self.sent))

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
