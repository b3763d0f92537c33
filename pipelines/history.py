"""A run against the clock, which its ledger leaves out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from evofleet.pipelines import facts
from evofleet.pipelines.epochs import Epoch
from evofleet.pipelines.ledger import Ledger


class Moment(NamedTuple):
    """When a candidate entered the archive."""

    seconds: float
    evals: int
    cost: float
    candidate: str
    score: float
    best: float


@dataclass
class History:
    seconds: float = 0  # from the first job, without the times that the run stood still
    cost: float = 0
    moments: list[Moment] = field(default_factory=list)
    first: Epoch | None = None  # the run when its seeds were measured
    hits: int = 0
    warm_rows: int = 0  # these two count from then
    warm_hits: int = 0
    migrations: list[facts.Migrated] = field(default_factory=list)
    _last: float | None = None

    def apply(self, time: float, fact: facts.Fact, ledger: Ledger) -> None:
        """After the ledger has applied it."""
        if self._last is not None and not isinstance(fact, facts.Started):
            self.seconds += time - self._last
        is_idle = isinstance(fact, facts.Started) or ledger.halted or ledger.next_job == 1
        self._last = None if is_idle else time
        match fact:
            case facts.Scored():
                self._count(fact, ledger)
            case facts.Billed():
                self.cost += fact.cost
            case facts.Migrated():
                self.migrations.append(fact)
            case facts.Judged(verdict="archived") if best := ledger.archive.best:
                pair = (ledger.members[fact.candidate], best)
                own, top = (ledger.archive.quality(member, ledger.scale) for member in pair)
                evals = ledger.timed * ledger.spec.evaluating.samples
                self.moments.append(
                    Moment(self.seconds, evals, self.cost, fact.candidate, own, top)
                )
                if self.first is None and ledger.baseline:
                    self.first = ledger.now

    def _count(self, fact: facts.Scored, ledger: Ledger) -> None:
        self.hits += fact.cached
        if self.first:
            self.warm_rows += 1
            self.warm_hits += fact.cached
        if not fact.cached:
            self.cost += fact.outcome.objectives.get("cost", 0) * ledger.spec.evaluating.samples
