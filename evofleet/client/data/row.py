"""A checked row of the user's data, and what was found while reading it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from evofleet.pipelines.data.examples import Logged
from evofleet.pipelines.text import fold


@dataclass(frozen=True, slots=True)
class Row:
    """One checked row. `where` is its place in the user's data."""

    where: str
    json: str  # as it was given, whatever is made of it
    input: str
    names: frozenset[str] = frozenset()  # of its columns, folded
    input_column: str | None = None
    answer: str | None = None
    answer_column: str | None = None
    hard: bool = False
    chat: str | None = None
    must_pass: bool = False
    aliases: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    logged: Logged | None = None
    is_from_file: bool = False
    last_reply: str | None = None  # the one that its chat ended with
    calls_tools: bool = False  # whether that reply, or an earlier one, does
    tools: str | None = None  # its own, in JSON
    parts: tuple[tuple[str, str], ...] = ()  # other columns in use, folded, each with its part
    merged: frozenset[str] = frozenset()  # the columns that were written into the input, folded
    bare: tuple[str, str | None] | None = None  # the input and the chat without those

    @property
    def cells(self) -> dict[str, Any]:
        cells: dict[str, Any] = json.loads(self.json)
        return cells

    @property
    def content(self) -> str:
        """What it asks. Rows that ask the same are copies, and belong on one side of a split."""
        return (self.chat or fold(self.input)) + (self.tools or "")

    def with_parts(self, parts: Mapping[Any, str]) -> Self:
        """Return the row with the parts that these columns play. None stands for no column."""
        added = tuple((fold(name), part) for name, part in parts.items() if name)
        return replace(self, parts=self.parts + added) if added else self

    def with_input(self, input: str, chat: str | None, merged: Iterable[str], bare: str) -> Self:
        """Return the row with an input that holds other columns too. `bare` is the rest of it."""
        names = self.merged | {fold(name) for name in merged}
        return replace(self, input=input, chat=chat, merged=names, bare=(bare, self.chat))


@dataclass
class Findings:
    """What the user should be told about the data, gathered as it is read."""

    notes: list[str] = field(default_factory=list)  # sentences for the note on the columns
    warnings: list[str] = field(default_factory=list)
    has_semicolons: bool = False  # which programs write where a comma is the decimal mark
