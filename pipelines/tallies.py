"""Running counts that steer the search: by strategy, by train row, by rung and by round."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from evofleet.pipelines.examples import split_of
from evofleet.pipelines.facts import Billed, Judged, Scored
from evofleet.pipelines.grid import Cell
from evofleet.pipelines.jobs import Job, Proposal
from evofleet.pipelines.members import Member


@dataclass
class Usage:
    calls: int = 0
    tokens: float = 0
    cost: float = 0

    def add(self, calls: int, tokens: float, cost: float) -> None:
        self.calls += calls
        self.tokens += tokens
        self.cost += cost


@dataclass
class StrategyTally:
    proposals: int = 0
    rows: int = 0  # of its children's screens
    usage: Usage = field(default_factory=Usage)  # of its own calls
    gains: list[float] = field(default_factory=list)  # of its children, on their screens


@dataclass
class RowTally:
    scored: int = 0
    total: float = 0
    shown: int = 0  # to a strategy, as a trace


class Finisher(NamedTuple):
    member: Member
    gain: float
    passed: bool


class Tallies:
    def __init__(self) -> None:
        self.strategies = defaultdict[str, StrategyTally](StrategyTally)
        self.rows = defaultdict[str, RowTally](RowTally)
        self.evaluations = Usage()
        self.finishers = defaultdict[int, list[Finisher]](list)  # by rung, in order
        self.rounds = defaultdict[tuple[int, int], list[Member]](list)  # by island and round
        self.cells: set[Cell] = set()
        self.last_parent: dict[int, str] = {}  # by island
        self.last_round = Counter[tuple[int, str]]()  # by island and strategy
        self.combined: set[tuple[str, frozenset[str]]] = set()  # a strategy, and its parents

    @property
    def pruned_at_screen(self) -> float | None:
        """As a share of the children that were judged there."""
        judged = self.finishers[0]
        return sum(not each.passed for each in judged) / len(judged) if judged else None

    def proposed(self, job: Job, proposal: Proposal) -> None:
        self.strategies[proposal.strategy].proposals += 1
        self.last_parent[job.island] = proposal.parents[0]
        self.last_round[job.island, proposal.strategy] = job.round
        self.combined.add((proposal.strategy, frozenset(proposal.parents)))
        for row in (*proposal.traces, *proposal.borrowed):
            self.rows[row].shown += 1

    def billed(self, job: Job, bill: Billed) -> None:
        if job.proposal:
            self.strategies[job.proposal.strategy].usage.add(bill.calls, bill.tokens, bill.cost)

    def entered(self, child: Member) -> None:
        self.strategies[child.entry.strategy].rows += len(child.entry.screen)
        self.rounds[child.entry.island, child.round].append(child)

    def scored(self, fact: Scored) -> None:
        score, objectives = fact.outcome.score, fact.outcome.objectives
        if score is None:
            return
        self.evaluations.add(1, objectives.get("tokens", 0), objectives.get("cost", 0))
        if split_of(fact.row) == "train":
            self.rows[fact.row].scored += 1
            self.rows[fact.row].total += score

    def judged(self, member: Member, fact: Judged) -> None:
        if fact.gain is None:
            return
        passed = fact.verdict != "pruned"
        self.finishers[fact.rung].append(Finisher(member, fact.gain, passed))
        if fact.rung == 0:
            self.strategies[member.entry.strategy].gains.append(fact.gain)
        if passed:
            self.cells.add(member.cell)
