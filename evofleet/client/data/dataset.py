"""Holds a run's train, val and test rows, each in its seeded order."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, islice
from random import Random
from typing import Self

from evofleet.client.data import logs
from evofleet.client.data.answers import refuse_checks, with_aliases, with_decimal_points
from evofleet.client.data.choices import with_choices
from evofleet.client.data.columns import Columns, named
from evofleet.client.data.layouts import CONTEXT, TOOL_COLUMNS
from evofleet.client.data.note import columns_note, evaluator_note
from evofleet.client.data.row import Findings, Row
from evofleet.client.data.rows import read_rows
from evofleet.client.data.sources import check_applies, columns_for
from evofleet.client.data.split import in_proportion, split_off_val
from evofleet.client.data.tools import has_gold_calls, with_gold_calls, with_tools
from evofleet.client.options.settings import Settings
from evofleet.pipelines.data.descriptions import TOOLS
from evofleet.pipelines.data.examples import VALUE, Example, Split, row_id
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS
from evofleet.pipelines.text import count, fold, well_formed

_TOOLS_VARIABLE = re.compile(
    rf"(\{{\s*|\{{%[^%]{{0,80}}\s)({'|'.join(TOOL_COLUMNS)})\b", re.IGNORECASE
)
_NEVER_SENT = "but a log's reply, rating and comment are never sent to the task model"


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
    findings: Findings = field(default_factory=Findings)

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
        previous: Iterable[Example] = (),
    ) -> Self:
        """Read and shuffle the splits. Without a val set, split one off train, unless `whole` is
        set. A row that a `previous` run had in train or val then stays there.
        """
        sources: dict[Split, object] = {
            "train": settings.train,
            "val": settings.val,
            "test": settings.test,
        }
        columns = replace(columns, encoding=settings.encoding, sheet=settings.sheet)
        scores_calls = str(settings.metric or TOOL_CALLS).lower() == TOOL_CALLS
        columns = replace(columns, reads_tagged_calls=scores_calls and not _places_tools(settings))
        check_applies(sources.values(), columns)
        findings = Findings()
        given = {
            split: []
            if source is None
            else read_rows(split, source, columns_for(split, sources, columns), objects, findings)
            for split, source in sources.items()
        }
        rows = _interpreted(list(chain(*given.values())), settings, columns, findings)
        rest = iter(rows)
        splits = {split: list(islice(rest, len(each))) for split, each in given.items()}
        for split, each in splits.items():
            Random(f"{settings.random_seed}/{split}").shuffle(each)
        notes = [] if columns.needs_input else list(filter(None, [evaluator_note(rows)]))
        if not (splits["val"] or whole):
            train, val = split_off_val(splits["train"], settings.random_seed, previous)
            splits |= {"train": train, "val": val}
            notes.append(
                f"No val set was given, so train was split: {count(len(train), 'row')} "
                f"to learn from and {len(val):,} to select on."
            )
        # Alpaca's rows may lack the input, and then have their instruction in its place.
        first = next((r for r in rows if fold(r.input_column or "") not in CONTEXT), rows[0])
        slot = first.input_column and fold(first.input_column)
        context = _context(settings, rows) if columns.needs_input else ()
        return cls(splits, slot, notes, context, None, objects or {}, findings=findings)

    def sent_with(self, variables: Iterable[str]) -> Self:
        """Return the same rows, of which a task model sees only the context and these variables.

        The first note then says which column plays which part.
        """
        placed = frozenset(variables)
        if leaked := sorted(placed & _of_the_log(self)):
            raise BadOption("prompt", f"has a placeholder for {leaked[0]!r}, {_NEVER_SENT}")
        if row := next((row for row in self if row.choices and row.merged & placed), None):
            self.findings.warnings.append(
                f"{row.where}: the prompt lists the options itself, but replies are graded by an "
                "option's letter or text. If it numbers them, name their column with "
                "--context-column."
            )
        note = " ".join([columns_note(list(self), self.context, placed), *self.findings.notes])
        splits = {
            split: [_beside(row, placed, self.input_slot) for row in rows]
            for split, rows in self.splits.items()
        }
        sent = placed.union(self.context) - {self.input_slot}
        return replace(self, splits=splits, sent=sent, notes=[note, *self.notes])

    def stratified(self) -> Self:
        """Return the rows in an order in which any stretch of a split has its labels in proportion.

        That changes the rows' ids, so it must come before any use of those.
        """
        return replace(self, splits={s: in_proportion(rows) for s, rows in self.splits.items()})

    @property
    def warnings(self) -> list[str]:
        """What may have been misread in the data."""
        return self.findings.warnings

    @property
    def is_rated_log(self) -> bool:
        """Whether the rows are rated replies without the answers that a built-in metric needs."""
        is_complete = all(row.answer for row in self) and any(map(logs.has_gold, self))
        return not is_complete and any(row.logged for row in self)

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
                context=tuple(name for name in self.context if name not in _own_columns(row)),
                chat=row.chat,
                copy_of=copies[split].get(position),
                where=well_formed(row.where) if row.is_from_file else "",
                aliases=row.aliases,
                choices=row.choices,
                must_pass=row.must_pass,
                logged=row.logged,
                tools=row.tools,
                withheld=tuple(sorted(_of_the_log([row]))),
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
        return row.content, *(repr(sent.get(name)) for name in sorted(self.sent))

    def hard_rows(self) -> tuple[str, ...]:
        return tuple(row_id("train", i) for i, row in enumerate(self.splits["train"]) if row.hard)

    def must_pass_rows(self) -> tuple[str, ...]:
        """Return the ids of the must-pass rows that bind a search: those in train and val."""
        return tuple(
            row_id(split, position)
            for split, rows in self.splits.items()
            for position, row in enumerate(rows)
            if row.must_pass and split != "test"
        )

    def overlaps(self) -> Iterator[str]:
        """Yield a warning for each two splits that share inputs."""
        inputs = {
            split: [row.content for row in rows if row.input] for split, rows in self.splits.items()
        }
        for earlier, later in combinations(inputs, 2):
            seen = set(inputs[earlier])
            if shared := sum(text in seen for text in inputs[later]):
                yield (
                    f"{shared:,} of the {later} rows have an input that is also in {earlier}, "
                    f"so the {later} scores may be optimistic."
                )


def _interpreted(
    rows: list[Row], settings: Settings, columns: Columns, findings: Findings
) -> list[Row]:
    """Return the rows with what only all of them together show about their answers.

    The user's own metric or evaluator gets the cell as it is, so its answers are not rewritten.
    """
    metric = str(settings.metric).lower() if settings.metric else None
    if columns.needs_input and not _places_tools(settings):
        rows = list(map(with_tools, rows))
    if expects_calls(rows, settings):
        return list(map(with_gold_calls, rows))
    if columns.needs_answer:
        if metric and (row := next((row for row in rows if row.answer is None), None)):
            raise BadInput(
                f"{row.where}: the metric {metric} needs an answer, and a reply that nobody liked "
                "is none. Add a column `expected`, or leave out the metric"
            )
        refuse_checks(rows)
        # A list that may be empty holds the items of one answer, and not alternatives.
        if metric != "json" and all(row.answer != "[]" for row in rows):
            rows = list(map(with_aliases, rows))
    if columns.needs_input:
        rows = with_choices(rows, set(map(fold, settings.context_columns)), findings)
    if any(row.aliases for row in rows):
        findings.notes.append("Where a row lists answers, any one of them is right.")
    if columns.needs_answer and metric in (None, "numeric", "math"):
        rows = with_decimal_points(rows, findings)
    return rows


def expects_calls(rows: Iterable[Row], settings: Settings) -> bool:
    """Return whether the rows' answers are tool calls. One that is text then expects no call."""
    if settings.evaluators or str(settings.metric).lower() == TOOL_CALLS:
        return not settings.evaluators
    has_tools = settings.tools or settings.tool_functions or TOOLS in settings.task_params
    return any(has_gold_calls(row) for row in rows if has_tools or row.tools or row.calls_tools)


def _places_tools(settings: Settings) -> bool:
    """Return whether the column of tools is sent as text, for a model that calls them in words."""
    texts = (t for seed in settings.prompt for t in (seed.components or {"": seed.text}).values())
    in_context = named(TOOL_COLUMNS, settings.context_columns)
    return bool(in_context) or any(map(_TOOLS_VARIABLE.search, texts))


def _beside(row: Row, placed: frozenset[str], slot: str | None) -> Row:
    """Return the row without the columns in its input that the prompt places itself."""
    if row.bare and row.merged & placed and (row.bare[0] or slot in placed):
        return replace(row, input=row.bare[0], chat=row.bare[1])
    return row


def _of_the_log(rows: Iterable[Row]) -> set[str]:
    shapes = {row.parts for row in rows}
    return {name for parts in shapes for name, part in parts if part in logs.PARTS}


def _own_columns(row: Row) -> frozenset[str]:
    """Return the columns that are the row's input or its answer, and so cannot be its context."""
    return row.merged | {fold(name) for name in (row.input_column, row.answer_column) if name}


def _context(settings: Settings, rows: list[Row]) -> tuple[str, ...]:
    """Return the folded names of the columns that are sent before the input."""
    shapes = {(r.names, r.merged, r.input_column, r.answer_column): r for r in rows}.values()
    names = frozenset[str]().union(*(row.names - _own_columns(row) for row in shapes))
    for name in settings.context_columns:
        if fold(name) in _of_the_log(rows):
            raise BadOption("context_columns", f"names {name!r}, {_NEVER_SENT}")
        if fold(name) not in names and not any(fold(name) in row.merged for row in shapes):
            problem = f"the rows have no column {name!r}, beside their input and answer"
            raise BadOption("context_columns", problem)
    return tuple(name for name in map(fold, settings.context_columns or CONTEXT) if name in names)
