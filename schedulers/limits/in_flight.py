"""The work that a run has admitted and not yet finished."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.limits import concurrency
from evofleet.schedulers.limits.prune_rate import proposal_weight


class InFlight:
    """A count of the open jobs' rows and proposals, which says whether there is room for more."""

    def __init__(self, state: RunState, usage: UsageCounters) -> None:
        self._spec, self._usage = state.spec, usage
        self._weight = proposal_weight(state.spec, state.progress)
        self._covered: defaultdict[str, set[str]] = defaultdict(set)
        self.proposals = 0  # without a child yet
        self.rows = 0  # of existing candidates
        self.future_rows = 0  # of the children to come
        for job in state.jobs.open.values():
            if job.candidate is None:
                self.proposals += 1
                self.future_rows += len(job.rows) * (job.proposal.children if job.proposal else 1)
            else:
                self._covered[job.candidate].update(job.rows)
                self.rows += len(state.population.by_id[job.candidate].missing(job.rows))
        for job in state.jobs.dead.values():
            self._covered[job.candidate or ""].update(job.rows)
        # The candidates of dead-lettered jobs. Their other rows would most likely kill workers too.
        self.dead_lettered = {
            job.candidate
            for job in state.jobs.dead.values()
            if job.rung is not None or job.is_ungated_val
        }

    @property
    def full(self) -> bool:
        """Whether enough is admitted to keep the run's slots, or its share of the workers, busy."""
        spec, usage = self._spec, self._usage
        return concurrency.is_crowded(spec, usage) or self._fills(concurrency.slots(spec, usage))

    @property
    def may_propose(self) -> bool:
        """Whether there is room for one more proposal."""
        search = self._spec.search
        if search.preset == "thrifty" and self.proposals >= search.islands:
            return False
        return not self._fills(concurrency.proposing_slots(self._spec, self._usage))

    @property
    def has_slots_beside_proposals(self) -> bool:
        """Whether rows would still get slots with one more proposal open and none returning."""
        return self._weight * (self.proposals + 1) <= concurrency.slots(self._spec, self._usage)

    def chunk(self, candidate: CandidateState, rows: Iterable[str]) -> tuple[str, ...]:
        """Return the next of `rows` that the candidate has no outcome for and no job on."""
        if candidate.id in self.dead_lettered:
            return ()
        covered = self._covered[candidate.id]
        unsent = (row for row in rows if row not in candidate.outcomes and row not in covered)
        return tuple(islice(unsent, concurrency.chunk_size(self._spec, self._usage)))

    def has_job(self, candidate: CandidateState) -> bool:
        return bool(self._covered[candidate.id])

    def rows_of(self, candidate: CandidateState, split: Split) -> int:
        """Count the candidate's rows of this split that are admitted and have no outcome yet."""
        return sum(row.startswith(split) for row in candidate.missing(self._covered[candidate.id]))

    def _fills(self, slots: int) -> bool:
        """Return whether the work in flight fills `slots`, and a small backlog beyond them.

        The backlog hides a task's start-up time.
        """
        return self.rows + self._weight * self.proposals >= slots + max(1, slots // 8)
