"""Running counts of a run's proposals: by island, by strategy and by round."""

from bisect import insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Job, Proposal
from evofleet.pipelines.state.log_entries import Billed, Refused
from evofleet.pipelines.state.usage import Usage


@dataclass
class StrategyStats:
    """What one strategy's proposals cost, and what they gained."""

    proposals: int = 0
    usage: Usage = field(default_factory=Usage)  # of its own calls
    children: list[CandidateState] = field(default_factory=list)


class ProposalStats:
    """The view of a run that holds what it has proposed."""

    def __init__(self) -> None:
        self.by_island = Counter[int]()
        self.strategies = defaultdict[str, StrategyStats](StrategyStats)
        self.rounds = defaultdict[tuple[int, int], list[CandidateState]](list)  # by island, round
        self.last_parent: dict[int, str] = {}  # by island
        self.last_round = Counter[tuple[int, str]]()  # by island and strategy
        self.combined: set[tuple[str, frozenset[str]]] = set()  # a strategy, and its parents
        self.reflected_on = Counter[str]()  # how often a strategy has read each train row
        self.refusals: list[Refused] = []
        self.closed: list[int] = []  # job ids, in order
        self.childless: set[int] = set()  # among those
        self.longest_request: int | None = None  # characters, once one proved too long

    def admit(self, job: Job, proposal: Proposal) -> None:
        """Count a new proposal by island and strategy, and note its parents and train rows."""
        self.by_island[job.island] += 1
        self.strategies[proposal.strategy].proposals += 1
        self.last_parent[job.island] = proposal.parents[0]
        self.last_round[job.island, proposal.strategy] = job.round
        self.combined.add((proposal.strategy, frozenset(proposal.parents)))
        self.reflected_on.update((*proposal.traces, *proposal.borrowed))

    def bill(self, job: Job, bill: Billed) -> None:
        """Add what a proposal's calls used to its strategy's usage."""
        if job.proposal:
            self.strategies[job.proposal.strategy].usage.add(bill.calls, bill.tokens, bill.cost)
        if learned := bill.longest_request:
            self.longest_request = min(learned, self.longest_request or learned)

    def enter(self, child: CandidateState) -> None:
        """File a new child under its strategy and its round."""
        self.strategies[child.strategy].children.append(child)
        self.rounds[child.island, child.round].append(child)

    def close(self, job: Job) -> None:
        """Record that a proposal's job has ended, and whether it gave no child."""
        insort(self.closed, job.id)
        if job.candidate is None:
            self.childless.add(job.id)
