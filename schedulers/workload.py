"""The work that a run has admitted and not yet finished."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from evofleet.pipelines.examples import Split, row_id
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.spend import Books
from evofleet.schedulers import sharing
from evofleet.schedulers.pace import proposal_weight


class Workload:
    def __init__(self, ledger: Ledger, books: Books) -> None:
        self._spec, self._books = ledger.spec, books
        self._weight = proposal_weight(ledger)
        self._covered: defaultdict[str, set[str]] = defaultdict(set)
        self.proposals = 0  # without a child yet
        self.rows = 0  # of existing candidates
        self.future_rows = 0  # of the children to come
        for job in ledger.jobs.values():
            if job.candidate is None:
                self.proposals += 1
                self.future_rows += len(job.rows) * (job.proposal.children if job.proposal else 1)
            else:
                self._covered[job.candidate].update(job.rows)
                self.rows += len(ledger.members[job.candidate].missing(job.rows))
        for job in ledger.dead.values():
            self._covered[job.candidate or ""].update(job.rows)
        # Its other rows would most likely kill workers too.
        self.shelved = {
            job.candidate for job in ledger.dead.values() if job.rung is not None or job.looks_ahead
        }

    @property
    def full(self) -> bool:
        spec, books = self._spec, self._books
        return sharing.is_crowded(spec, books) or self._fills(sharing.slots(spec, books))

    @property
    def may_breed(self) -> bool:
        search = self._spec.search
        if search.preset == "thrifty" and self.proposals >= search.islands:
            return False
        return not self._fills(sharing.breeding_slots(self._spec, self._books))

    @property
    def spares_a_proposal(self) -> bool:
        """Whether rows could still be admitted if one more, and all the others, hung."""
        return self._weight * (self.proposals + 1) <= sharing.slots(self._spec, self._books)

    def chunk(self, member: Member, rows: Iterable[str]) -> tuple[str, ...]:
        """The next of `rows` that `member` has no result for and no job on."""
        if member.id in self.shelved:
            return ()
        covered = self._covered[member.id]
        unsent = (row for row in rows if row not in member.outcomes and row not in covered)
        return tuple(islice(unsent, sharing.chunk_size(self._spec, self._books)))

    def _fills(self, slots: int) -> bool:
        """A small backlog beyond the slots hides the time that a task takes to start."""
        return self.rows + self._weight * self.proposals >= slots + max(1, slots // 8)


def unfinished(member: Member, split: Split, size: int) -> Iterator[str]:
    """A split's first `size` rows, less the prefix that is done, so large sets stay linear."""
    return (row_id(split, position) for position in range(member.prefix[split], size))
