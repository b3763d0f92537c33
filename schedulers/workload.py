"""The work that a run has admitted and not yet finished."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from evofleet.pipelines.examples import Split, row_id
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.schedulers.pace import proposal_weight

_CHUNK = 16  # rows a task: enough to make a message cheap, few enough to keep the queue short


class Workload:
    def __init__(self, ledger: Ledger) -> None:
        self._concurrency = ledger.spec.limits.concurrency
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

    @property
    def full(self) -> bool:
        """A small backlog beyond the slots hides the time that a task takes to start."""
        backlog = max(1, self._concurrency // 8)
        return self.rows + self._weight * self.proposals >= self._concurrency + backlog

    def chunk(self, member: Member, rows: Iterable[str]) -> tuple[str, ...]:
        """The next of `rows` that `member` has no result for and no job on."""
        covered = self._covered[member.id]
        unsent = (row for row in rows if row not in member.outcomes and row not in covered)
        return tuple(islice(unsent, _CHUNK))


def unfinished(member: Member, split: Split, size: int) -> Iterator[str]:
    """A split's first `size` rows, less the prefix that is done, so large sets stay linear."""
    return (row_id(split, position) for position in range(member.prefix[split], size))
