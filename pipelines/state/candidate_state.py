"""All that a run knows of one candidate."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.data.examples import Split, row_id, split_of
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.diversity_grid import Cell, cell_of
from evofleet.pipelines.state.log_entries import Decided, Refused
from evofleet.pipelines.stats.score_range import ScoreRange

Status = Literal["queued", "measuring", "pruned", "archived"]


@dataclass(eq=False)
class CandidateState:
    """One candidate's lineage, outcomes and place on the ladder."""

    record: CandidateRecord
    parent: "CandidateState | None"
    islands: set[int]
    depth: int = 0
    round: int = 0
    reflected_on: tuple[str, ...] = ()  # its parent's train rows that its strategy read
    job: int | None = None  # the proposal that made it
    rung: int = 0
    status: Status = "measuring"
    verdict: Decided | None = None  # the latest
    minibatch_gain: float | None = None  # over its parent
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    train_rows: list[str] = field(default_factory=list)
    prefix: Counter[Split] = field(default_factory=Counter)  # rows finished without a gap
    children: list["CandidateState | tuple[str, Refused]"] = field(default_factory=list)
    proposals: Counter[str] = field(default_factory=Counter)  # by strategy
    # Running sums over train and val. Test is left out: it selects nothing.
    total: float = 0
    scored: int = 0
    failed: int = 0  # by the scorer
    lead: float = 0  # over its parent, on the rows that both have a score for
    lead_squares: float = 0
    paired: int = 0
    tokens: float = 0
    unanswered: set[str] = field(default_factory=set)  # rows that the provider gave no reply for

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def content(self) -> Candidate:
        """Its text, few-shot examples and parameters."""
        return self.record.candidate

    @property
    def strategy(self) -> str:
        return self.record.strategy

    @property
    def island(self) -> int:
        """The island that it started on."""
        return self.record.island

    @property
    def minibatch(self) -> tuple[str, ...]:
        """The train rows of its first rung."""
        return self.record.minibatch

    @property
    def is_seed(self) -> bool:
        return self.parent is None

    def version(self, on_val: bool) -> tuple[int, int]:
        """Return a value that changes whenever its outcomes on val, or else on train, do."""
        train = len(self.train_rows)
        return len(self.outcomes) - train if on_val else train, len(self.unanswered)

    @cached_property
    def length(self) -> int:
        return self.content.length

    @cached_property
    def cell(self) -> Cell:
        return cell_of(self.content)

    def add(self, row: str, outcome: Outcome) -> None:
        """Record its outcome on one row, or that of the row's retry, and update the sums."""
        outcomes, score, split = self.outcomes, outcome.score, split_of(row)
        is_new, outcomes[row] = row not in outcomes, outcome
        if outcome.fault == "provider":
            self.unanswered.add(row)
        elif not is_new:
            self.unanswered.discard(row)
        finished = self.prefix.get(split, 0)
        while row_id(split, finished) in outcomes:
            self.prefix[split] = finished = finished + 1
        if split == "test":
            return
        if split == "train" and is_new:
            self.train_rows.append(row)
        if score is None:
            self.failed += outcome.fault == "scorer"
        else:
            self.total += score
            self.tokens += outcome.objectives.get("tokens", 0)
            self.scored += 1
            self.add_to_lead(row)
            for child in self.children:
                if isinstance(child, CandidateState) and row in child.outcomes:
                    child.add_to_lead(row)

    def add_to_lead(self, row: str) -> None:
        """Count `row` into the lead over its parent, if both now have a score on it.

        A copy of another row adds no evidence. This is `paired.compare` on one row, which would
        take a third of the time that reading a log does.
        """
        own, theirs = self.outcomes.get(row), self.parent.outcomes.get(row) if self.parent else None
        if own is None or theirs is None or own.copy_of:
            return
        first = own.score if own.credit is None else own.credit
        second = theirs.score if theirs.credit is None else theirs.credit
        if first is not None and second is not None:
            self.lead += (difference := first - second)
            self.lead_squares += difference**2
            self.paired += 1

    def mean(self, score_range: ScoreRange, train_offset: float) -> float:
        """Return its mean over train and val so far, with a scorer's failure as the lowest."""
        on_train = len(self.train_rows) - sum(split_of(row) == "train" for row in self.unanswered)
        total = self.total + self.failed * score_range.low + train_offset * on_train
        rows = self.scored + self.failed
        return total / rows if rows else score_range.low

    def lineage(self) -> Iterator["CandidateState"]:
        """Yield its parent, that one's parent, and so on up to a seed."""
        candidate = self.parent
        while candidate:
            yield candidate
            candidate = candidate.parent

    def missing(self, rows: Iterable[str]) -> list[str]:
        """Return those of `rows` that it has no outcome for."""
        return [row for row in rows if row not in self.outcomes]

    def unfinished(self, split: Split, size: int) -> Iterator[str]:
        """Yield a split's first `size` rows less its finished prefix, so large sets stay linear."""
        return (row_id(split, position) for position in range(self.prefix[split], size))


def answered(rows: Iterable[str], *candidates: CandidateState) -> list[str]:
    """Return `rows` less those that the provider failed on for any of `candidates`."""
    return [row for row in rows if not any(row in each.unanswered for each in candidates)]
