"""What an optimizer is given, and what it hands back."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, str]


class Outcome(NamedTuple):
    """A text's score on one row, with what reflection may read of it."""

    score: float
    feedback: str
    output: str | None = None  # the task model's, where there is one


@dataclass(frozen=True)
class Task:
    """A text to improve. A task without rows is a single problem, whose one row is empty."""

    name: str
    seed: str
    objective: str
    background: str
    evaluate: Callable[[str, Row], Outcome]
    rows: dict[str, list[Row]] = field(default_factory=dict)  # by split
    # The options by which evofleet calls a task model itself, in place of `evaluate`.
    model_options: dict[str, Any] = field(default_factory=dict)


class Finish(NamedTuple):
    """The end of an optimizer's run."""

    best: str
    val: float  # as the optimizer measured it
    first_round: list[str]  # the children that were asked for before any child had a score


def read_splits(folder: Path) -> dict[str, list[Row]]:
    """Return the rows of train.jsonl, val.jsonl and test.jsonl."""

    def read(split: str) -> list[Row]:
        with (folder / f"{split}.jsonl").open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines if line.strip()]

    return {split: read(split) for split in ("train", "val", "test")}
