"""Finds the input, answer and image columns by their names."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from evofleet.pipelines.text import fold

# A name of the second rank counts only where the row has none of the first.
KNOWN = {
    "input": (
        ("input", "question", "text"),
        ("messages", "conversation", "prompt", "query", "problem", "sentence"),
    ),
    "answer": (
        ("answer", "label", "expected"),
        ("expected_output", "expected_answer", "ground_truth", "output", "target", "completion"),
    ),
    "image": (("image", "images", "image_url"),),
}
CONTEXT = ("instruction", "context", "passage", "choices", "options")


@dataclass(frozen=True)
class Columns:
    """The columns that the user chose, and which ones the run requires."""

    input: str | None
    answer: str | None
    needs_input: bool
    needs_answer: bool
    image: str | None = None

    def wanted(self, role: str) -> tuple[tuple[str, ...], ...]:
        """Return the names to look for, in groups from the most preferred to the least."""
        chosen = getattr(self, role)
        return ((key(chosen),),) if chosen else KNOWN[role]

    def find(self, role: str, names: Collection[str]) -> list[str]:
        """Return those of `names` that could have this role. More than one means that it is
        ambiguous.
        """
        if (chosen := getattr(self, role)) in names:
            return [chosen]
        ranks = ([name for name in names if key(name) in rank] for rank in self.wanted(role))
        return next(filter(None, ranks), [])


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Normalize a column's name, so that `Expected Output` equals `expected_output`."""
    return re.sub(r"[ -]", "_", fold(name))
