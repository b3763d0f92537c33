"""All that a run knows of one candidate."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evofleet.pipelines.candidates import Entry
from evofleet.pipelines.examples import Split, row_id, split_of
from evofleet.pipelines.facts import Judged, Outcome, Refused
from evofleet.pipelines.grid import Cell, cell_of

Status = Literal["queued", "measuring", "pruned", "archived"]

ROUNDING = 1e-9  # two sums of scores that are this close are equal


@dataclass(eq=False)
class Member:
    entry: Entry
    parent: "Member | None"
    islands: set[int]
    depth: int = 0
    round: int = 0
    shown: tuple[str, ...] = ()  # its parent's train rows that its strategy read
    rung: int = 0
    status: Status = "measuring"
    verdict: Judged | None = None  # the latest
    screen_gain: float | None = None  # over its parent
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    train_rows: list[str] = field(default_factory=list)
    prefix: Counter[Split] = field(default_factory=Counter)  # rows finished without a gap
    children: list["Member | tuple[str, Refused]"] = field(default_factory=list)
    proposals: Counter[str] = field(default_factory=Counter)  # by strategy
    # Running sums over train and val. Test is left out: it selects nothing.
    total: float = 0
    scored: int = 0
    failed: int = 0
    lead: float = 0  # over its parent, on the rows that both have a score for
    paired: int = 0
    unanswered: set[str] = field(default_factory=set)  # rows that the provider gave no reply for

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def is_seed(self) -> bool:
        return self.parent is None

    @cached_property
    def cell(self) -> Cell:
        return cell_of(self.entry.candidate)

    def add(self, row: str, outcome: Outcome) -> None:
        self.outcomes[row] = outcome
        if outcome.fault == "provider":
            self.unanswered.add(row)
        split = split_of(row)
        while row_id(split, self.prefix[split]) in self.outcomes:
            self.prefix[split] += 1
        if split == "test":
            return
        if split == "train":
            self.train_rows.append(row)
        if outcome.score is None:
            self.failed += 1
        else:
            self.total += outcome.score
            self.scored += 1
            for each in (self, *self.children):
                if isinstance(each, Member):
                    each.pair(row)

    def pair(self, row: str) -> None:
        sides = (self.outcomes.get(row), self.parent.outcomes.get(row) if self.parent else None)
        own, parents = (side.score if side else None for side in sides)
        if own is not None and parents is not None:
            self.lead += own - parents
            self.paired += 1

    def mean(self, scale: "Scale", train_offset: float) -> float:
        """Over all that it met of train and val, with each failure as the lowest score."""
        total = self.total + self.failed * scale.low + train_offset * len(self.train_rows)
        rows = self.scored + self.failed
        return total / rows if rows else scale.low

    def lineage(self) -> Iterator["Member"]:
        """Its parent, that one's parent, and so on up to a seed."""
        member = self.parent
        while member:
            yield member
            member = member.parent

    def missing(self, rows: Iterable[str]) -> list[str]:
        return [row for row in rows if row not in self.outcomes]


def answered(rows: Iterable[str], *members: Member) -> list[str]:
    """A provider's failure is no score, so its row is left out."""
    return [row for row in rows if not any(row in member.unanswered for member in members)]


@dataclass(frozen=True)
class Scale:
    """The range of a run's scores: 0 to 1 until one falls outside."""

    low: float = 0
    high: float = 1

    def including(self, score: float) -> "Scale":
        if self.low <= score <= self.high:
            return self
        return Scale(min(self.low, score), max(self.high, score))

    @property
    def span(self) -> float:
        return self.high - self.low

    def value(self, outcome: Outcome) -> float:
        """For ranking, a failure is as bad as the worst score, so it never outranks a success."""
        return self.low if outcome.score is None else outcome.score

    def values(self, outcomes: Mapping[str, Outcome], rows: Iterable[str]) -> list[float]:
        return [self.value(outcomes[row]) for row in rows]
