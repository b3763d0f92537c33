"""A run's log, folded into the views that the scheduler decides on and that reports describe."""

from collections.abc import Iterable
from functools import partial
from typing import assert_never

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.examples import first_rows, split_of
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.archive import ELITES, Archive
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.job_board import JobBoard
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.lifecycle import Lifecycle
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.progress import Point, Progress, Snapshot
from evofleet.pipelines.state.proposal_stats import ProposalStats
from evofleet.pipelines.stats import must_pass, set_metrics
from evofleet.pipelines.stats.score_range import ScoreRange


class RunState:
    """The views of one run. Each log entry goes to those that it concerns; none admits work."""

    spec: Spec

    def __init__(self, log: Iterable[log_entries.LogEntry] = ()) -> None:
        self.lifecycle = Lifecycle()
        self.population = Population()
        self.archive = Archive()
        self.jobs = JobBoard()
        self.proposals = ProposalStats()
        self.evaluations = EvaluationStats()
        self.progress = Progress()
        self.known_deterministic = False  # a score-only run cannot tell, so its reader says
        self._frontier: tuple[Point, ...] | None = None  # until the archive changes
        self.extend(log)

    @property
    def score_range(self) -> ScoreRange:
        return self.evaluations.score_range

    @property
    def observed_range(self) -> ScoreRange:
        """The range that the search takes its margins from, so that a metric's unit has no effect.

        It is that of the scores on train and val, unless the metric is known to run from 0 to 1.
        """
        observed = self.evaluations.observed
        if self.spec.scoring.bounded or observed is None:
            return ScoreRange()
        return observed if observed.span else ScoreRange(observed.low, observed.low + 1)

    @property
    def baseline(self) -> CandidateState | None:
        """The best seed, once every seed is fully evaluated."""
        seeds = self.population.seeds
        if any(seed.status != "archived" for seed in seeds):
            return None
        return max(seeds, key=self.archive.quality)

    @property
    def best(self) -> CandidateState | None:
        """The selected candidate or, while the search goes on, the best of the archive."""
        selected = self.lifecycle.selected
        return self.population.by_id[selected.candidate] if selected else self.archive.best

    @property
    def is_deterministic(self) -> bool:
        """Whether a single problem got the same score from a candidate each time."""
        if self.spec.is_score_only:
            return self.known_deterministic
        once = self.spec.one_problem and self.spec.sizes.val == 1
        return once and all(
            len({each.score for each in candidate.outcomes.values() if each.fault != "provider"})
            <= 1
            for candidate in self.archive.candidates
        )

    def snapshot(self) -> Snapshot:
        """Return the run's frontier and effort at this moment."""
        if self._frontier is None:
            shortest = self.archive.part(self.archive.elites).length_frontier()
            self._frontier = tuple(
                Point(each.length, self.archive.quality(each)) for each in shortest
            )
        return Snapshot(self._frontier, self.evaluations.count, len(self.progress.cells))

    def extend(self, log: Iterable[log_entries.LogEntry]) -> None:
        """Apply these entries in order."""
        for entry in log:
            self.apply(entry)

    def apply(self, entry: log_entries.LogEntry) -> None:  # noqa: C901  (one case a kind of entry)
        """Record the log's next entry in every view that it concerns."""
        jobs, lifecycle = self.jobs, self.lifecycle
        match entry:
            case log_entries.Scored():
                self._score(entry)
            case log_entries.Started():
                self._start(entry)
            case log_entries.Entered():
                self._enter(entry)
            case log_entries.Refused():
                self.proposals.refusals.append(entry)
                self.population.refuse(jobs.open[entry.job], entry)
            case log_entries.Billed():
                self.proposals.bill(jobs.open[entry.job], entry)
            case log_entries.Admitted():
                self._admit(entry.job)
            case log_entries.Decided():
                self._decide(entry)
            case log_entries.Migrated():
                self.population.by_id[entry.candidate].islands.add(entry.target)
            case log_entries.BudgetExhausted():
                jobs.exhausted[jobs.open[entry.job].purpose] = entry.limit
            case log_entries.Closed():
                self._close(jobs.open.pop(entry.job))
            case log_entries.DeadLettered():
                jobs.dead[entry.job] = jobs.open.pop(entry.job)
                lifecycle.warnings.append(f"Job {entry.job} was dead-lettered: {entry.error}")
            case log_entries.Retried():
                jobs.open[entry.job] = jobs.dead.pop(entry.job)
            case log_entries.Probed():
                lifecycle.takes_temperature = entry.takes_temperature
            case log_entries.Staged():
                lifecycle.finalists = [self.population.by_id[id] for id in entry.finalists]
            case log_entries.Warned():
                lifecycle.warnings.append(entry.text)
            case log_entries.Selected():
                lifecycle.selected = entry
                jobs.drop_all()
            case log_entries.Halted():
                lifecycle.halted = entry
                if entry.state == "finished":
                    jobs.drop_all()
            case _:
                assert_never(entry)

    def _start(self, started: log_entries.Started) -> None:
        self.spec = spec = started.spec
        self.evaluations.streak.clear()  # its cause may have been fixed
        if self.lifecycle.start(started):
            self.progress.restart(spec.sizes.last_rung, self.jobs.next_id)
            if any(seed.prefix["test"] for seed in self.population.seeds):
                self.lifecycle.reopened_after_test = True
        self.archive.rows = first_rows("val", spec.sizes.val)
        self.archive.room = ELITES * spec.search.islands
        self.archive.set_metric = set_metrics.named(spec.scoring.set_metric)
        self.archive.must_pass = partial(must_pass.unmet, spec=spec)
        # A tie is judged by row scores, which only approximate a set-level metric.
        self.archive.prefers_cheaper = spec.ladder.is_sequential and not self.archive.set_metric
        self.archive.target = spec.limits.target
        self.jobs.exhausted.clear()
        self.proposals.longest_request = None  # a resumed run's server may take more

    def _enter(self, entered: log_entries.Entered) -> None:
        job = None if entered.job is None else self.jobs.open[entered.job]
        candidate = self.population.enter(entered.record, job)
        if job:
            self.proposals.enter(candidate)
            self.jobs.assign(job, candidate.id)

    def _admit(self, job: Job) -> None:
        self.jobs.admit(job)
        self.population.admit(job)
        if job.proposal:
            self.proposals.admit(job, job.proposal)

    def _close(self, job: Job) -> None:
        if job.proposal:
            self.proposals.close(job)
            if self.archive.best:
                self.progress.snapshots.append(self.snapshot())

    def _score(self, scored: log_entries.Scored) -> None:
        candidate = self.population.by_id[scored.candidate]
        candidate.add(scored.row, outcome := scored.outcome)
        self.evaluations.add(scored)
        if self.lifecycle.reopened_after_test and split_of(scored.row) != "test":
            self.lifecycle.searched_after_test = True
        if self.archive.score_range is not self.evaluations.score_range:
            self.archive.score_range, self._frontier = self.score_range, None
        if outcome.retry and candidate.status == "archived":
            self.archive.rescore(candidate)
            self._frontier = None

    def _decide(self, decided: log_entries.Decided) -> None:
        candidate = self.population.record_verdict(decided)
        self.progress.record_verdict(candidate, decided)
        advanced = decided.verdict != "pruned"
        if decided.verdict == "archived":
            advanced, self._frontier = self.archive.add(candidate), None
        if advanced:
            self.progress.last_advance[decided.rung] = self.jobs.next_id
