"""A run against the clock, which its run state leaves out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.progress import Snapshot
from evofleet.pipelines.state.run_state import RunState


class Moment(NamedTuple):
    """The run's time, effort and best score when a candidate entered the archive."""

    seconds: float
    evals: int
    cost: float
    candidate: str
    score: float
    best: float


@dataclass
class Timeline:
    """The view of a run that reports and charts read. No decision depends on it."""

    seconds: float = 0  # from the first job, without the times that the run stood still
    cost: float = 0
    moments: list[Moment] = field(default_factory=list)
    first: Snapshot | None = None  # the run when its seeds were evaluated
    hits: int = 0
    warm_rows: int = 0  # these two count from then
    warm_hits: int = 0
    migrations: list[log_entries.Migrated] = field(default_factory=list)
    _last: float | None = None

    def apply(self, time: float, entry: log_entries.LogEntry, state: RunState) -> None:
        """Record a log entry at this time, after the run state has applied it."""
        # Kinds are told by name, as `isinstance` is slow on records and this sees every entry.
        is_start = entry.kind == "started"
        if self._last is not None and not is_start:
            self.seconds += time - self._last
        self._last = None if is_start or state.lifecycle.halted or state.jobs.next_id == 1 else time
        if entry.kind == "scored":
            self._count(entry, state)
        elif entry.kind == "billed":
            self.cost += entry.cost
        elif entry.kind == "migrated":
            self.migrations.append(entry)
        elif entry.kind == "judged" and entry.verdict == "archived":
            self._archive(entry.candidate, state)

    def _archive(self, id: str, state: RunState) -> None:
        if best := state.archive.best:
            own, top = map(state.archive.quality, (state.population.by_id[id], best))
            evals = state.evaluations.timed * state.spec.evaluating.samples
            self.moments.append(Moment(self.seconds, evals, self.cost, id, own, top))
            if self.first is None and state.baseline:
                self.first = state.snapshot()

    def _count(self, entry: log_entries.Scored, state: RunState) -> None:
        self.hits += (cached := entry.cached)
        if self.first:
            self.warm_rows += 1
            self.warm_hits += cached
        if not cached:
            self.cost += entry.outcome.objectives.get("cost", 0) * state.spec.evaluating.samples
