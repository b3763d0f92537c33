"""The work that a run has admitted and not yet finished."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from evofleet.pipelines.data.examples import Split, row_id
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.limits import concurrency
from evofleet.schedulers.limits.adaptive_sizes import proposal_weight


class InFlight:
    def __init__(self, state: RunState, usage: UsageCounters) -> None:
        self._spec, self._books = state.spec, usage
        self._weight = proposal_weight(state)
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
        # Its other rows would most likely kill workers too.
        self.shelved = {
            job.candidate
            for job in state.jobs.dead.values()
            if job.rung is not None or job.is_prefetch
        }

    @property
    def full(self) -> bool:
        spec, usage = self._spec, self._books
        return concurrency.is_crowded(spec, usage) or self._fills(concurrency.slots(spec, usage))

    @property
    def may_breed(self) -> bool:
        search = self._spec.search
        if search.preset == "thrifty" and self.proposals >= search.islands:
            return False
        return not self._fills(concurrency.breeding_slots(self._spec, self._books))

    @property
    def spares_a_proposal(self) -> bool:
        """Whether rows could still be admitted if one more, and all the others, hung."""
        return self._weight * (self.proposals + 1) <= concurrency.slots(self._spec, self._books)

    def chunk(self, candidate: CandidateState, rows: Iterable[str]) -> tuple[str, ...]:
        """The next of `rows` that `member` has no result for and no job on."""
        if candidate.id in self.shelved:
            return ()
        covered = self._covered[candidate.id]
        unsent = (row for row in rows if row not in candidate.outcomes and row not in covered)
        return tuple(islice(unsent, concurrency.chunk_size(self._spec, self._books)))

    def _fills(self, slots: int) -> bool:
        """A small backlog beyond the slots hides the time that a task takes to start."""
        return self.rows + self._weight * self.proposals >= slots + max(1, slots // 8)


def unfinished(candidate: CandidateState, split: Split, size: int) -> Iterator[str]:
    """A split's first `size` rows, less the prefix that is done, so large sets stay linear."""
    return (row_id(split, position) for position in range(candidate.prefix[split], size))
