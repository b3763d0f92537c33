"""Finds the input, answer and image columns by their names."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from evofleet.client.data.layouts import KNOWN
from evofleet.pipelines.text import fold


@dataclass(frozen=True)
class Columns:
    """Where the user said that the columns are, and which ones the run requires."""

    input: str | None
    answer: str | None
    needs_input: bool
    needs_answer: bool
    image: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    reads_tagged_calls: bool = False  # whether <tool_call> is a call, in a row that has tools
    own_sheet: str | None = None  # the name of the set, where its workbook holds another set too

    def wanted(self, role: str) -> tuple[tuple[str, ...], ...]:
        """Return the names to look for, in groups from the most preferred to the least."""
        chosen = getattr(self, role)
        return ((key(chosen),),) if chosen else KNOWN[role]

    def find(self, role: str, names: Collection[str], ranks: int | None = None) -> list[str]:
        """Return those of `names` that could have this role, by its first `ranks` ranks or by all.

        More than one means that it is ambiguous.
        """
        if (chosen := getattr(self, role)) in names:
            return [chosen]
        wanted = self.wanted(role)[:ranks]
        return next(filter(None, ([n for n in names if key(n) in rank] for rank in wanted)), [])


def named(wanted: Iterable[str], names: Iterable[str]) -> str | None:
    """Return the column that has the earliest of the wanted names."""
    columns = {key(name): name for name in names}
    return next((columns[name] for name in wanted if name in columns), None)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Normalize a column's name, so that `Expected Output` equals `expected_output`."""
    return re.sub(r"[ -]", "_", fold(name))
