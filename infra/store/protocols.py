"""What workers, the scheduler and a run's launch need of the store.

`RunStore` implements it on Redis, and `MemoryRunStore` in memory. Every write is atomic and may be
repeated, because a client retries when a reply is lost. A write that names a `Writer` is fenced:
it does nothing once that writer has lost its job or its run. One that takes `within` may wait that
many seconds for others to share its trip to the store.
"""

from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from evofleet.infra.store.calls import Allowance, Call, Reply, Reservation, Settlement
from evofleet.infra.store.codec import R
from evofleet.pipelines.config.fingerprint import Identity
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job, Step
from evofleet.pipelines.state.log_entries import LogEntry
from evofleet.pipelines.state.usage import UsageCounters

Table = Literal["rows", "entries", "scores", "traces"]
LOG_START = b"0-0"  # a position in the log is "<ms>-<sequence number>"


def proposal_field(job: int) -> str:
    """Return the name under which the table "traces" holds a proposal's requests and replies."""
    return f"proposal/{job}"


def result_field(candidate: str, row: str) -> str:
    """Return the name under which the tables "scores" and "traces" hold a result."""
    return f"{candidate}/{row}"


class PossiblePoisonJob(Exception):
    """Workers died while they held this job. It may be the cause, or have run next to it."""


class Writer(NamedTuple):
    """A writer is the worker that holds `job` or, with no job, the scheduler that owns the run."""

    token: str
    job: int | None = None


@dataclass(frozen=True)
class Head:
    """A run's head is the part that decides whether its name can be resumed."""

    birth: str  # the incarnation id: it differs between two runs that had the same name
    identity: Identity
    spec: Spec
    state: str
    has_scores: bool


class Claim(NamedTuple):
    """A claim is what a worker gets with a step of a job."""

    birth: bytes
    spec: Spec
    job: Job
    child: str | None  # the first child that the job's proposal entered


class Child(NamedTuple):
    """A child has an entry to log if it is new, and one to log if it is invalid or a duplicate."""

    entered: log_entries.Entered | None
    refused: log_entries.Refused


@dataclass(frozen=True)
class Overdue:
    """An overdue job is one whose lease ran out."""

    job: int
    step: Step
    stalls: int  # how often a worker took it and fell silent
    resends: int  # how often it fell due since a worker last had it


class LogPage(NamedTuple):
    """A page holds some of the log, and the counters as of the same instant."""

    birth: bytes
    entries: Iterable[tuple[bytes, LogEntry]]  # with their positions
    usage: UsageCounters
    unscheduled: float  # seconds since the last sign of life from a scheduler
    unworked: float  # and from a worker
    claims: int  # so far
    is_last: bool = True
    lost_position: bool = False  # the log no longer has the position that was asked for


class StoredRun(Protocol):
    """A stored run is everything under one run's name, with the reply cache that runs share."""

    @property
    def name(self) -> str: ...

    # For the run's user.

    async def head(self) -> Head | None:
        """Return the run's head, or None where no run has this name."""

    async def create(
        self,
        started: log_entries.Started,
        identity: Identity,
        seeds: Sequence[CandidateRecord],
        rows: Sequence[Example],
        replacing: Head | None = None,
    ) -> bool:
        """Create the run, or replace one that never scored. False if another client came first."""

    async def resume(self, known: Head, started: log_entries.Started) -> bool:
        """Start the run again, with its open jobs due at once. False if it was replaced.

        A failed run's dead-lettered jobs are retried, or they would fail it again.
        """

    async def retry(self) -> int:
        """Make the dead-lettered jobs fall due, and return their number."""

    async def halt(self, halted: log_entries.Halted, writer: Writer | None = None) -> None:
        """End or suspend the run. Its user gives no writer."""

    async def delete(self, known: Head, *, abandoned: bool) -> bool:
        """Remove the run. False if it was replaced, or is running and not `abandoned`."""

    # For any reader.

    async def fetch(self, table: Table, kind: type[R], fields: Sequence[str]) -> list[R | None]:
        """Return a table's record for each field, or None where it has none."""

    async def some_candidates(self, limit: int) -> list[CandidateRecord]:
        """Return the run's candidates, or any `limit` of them where it has more."""

    async def elites(self, island: int, limit: int) -> list[str]:
        """Return the best candidates of an island's archive, best first."""

    async def best_fields(self, problem: str) -> dict[str, float]:
        """Return the scores of a problem's ten best results by their fields, best first."""

    async def read_log(self, after: bytes) -> LogPage | None:
        """Return the next page of the log, or None where no run has this name."""

    async def wait(self, seconds: float, position: bytes, claims: int | None) -> None:
        """Wait at most `seconds` for an entry after `position`, or for more than `claims`."""

    # For the scheduler.

    async def own(self, owner: Writer, *, take: bool) -> list[Overdue] | None:
        """Renew the ownership or `take` a vacant one, and collect overdue jobs. None if refused."""

    async def disown(self, owner: Writer) -> None:
        """Give the run up, so that another scheduler need not wait for the ownership to lapse."""

    async def admit(self, owner: Writer, admitted: log_entries.Admitted) -> bool:
        """Open a job. False for a stale owner."""

    async def dead_letter(self, owner: Writer, entry: log_entries.DeadLettered) -> None:
        """Stop sending a job, and keep it for a retry."""

    async def select(self, owner: Writer, selected: log_entries.Selected, position: bytes) -> bool:
        """End the search and drop its jobs, once for each position. False for a stale owner."""

    # For the scheduler and workers.

    async def decide(
        self, writer: Writer, decided: log_entries.Decided, quality: float, islands: Sequence[int]
    ) -> bool:
        """Apply a promotion decision, once for each rung. The first island is the candidate's."""

    async def note(self, writer: Writer, topic: str, entry: LogEntry) -> None:
        """Log an entry that changes nothing else, once for each topic."""

    # For workers.

    async def claim(self, holder: Writer, step: Step, poison_stalls: int | None) -> Claim | None:
        """Give a step of a job to `holder`. A late or doubled message gets None.

        Raises `PossiblePoisonJob` where the job has stalled `poison_stalls` times.
        """

    async def renew(self, holder: Writer, calls: Iterable[Call]) -> bool:
        """Extend the leases of a job and its open calls. Return whether the replies are wanted."""

    async def release(self, holder: Writer, delay: float) -> None:
        """Hand the step back undone, to fall due in `delay` seconds. It counts as no stall."""

    async def advance(self, holder: Writer, step: Step | None, closed: log_entries.Closed) -> bool:
        """Hand the job to `step`, or close it. False for a stale holder."""

    async def enter(
        self,
        holder: Writer,
        children: Sequence[Child],
        bill: log_entries.Billed,
        closed: log_entries.Closed,
        trace: Trace | None,
    ) -> bool:
        """End a mutation. Return whether a child was new; if none was, the job is closed.

        `trace` holds its requests and replies, and is kept only with a new child.
        """

    async def record(
        self,
        birth: bytes,
        scored: log_entries.Scored,
        trace: Trace,
        *,
        hit: bool,
        problem: str | None,
        within: float = 0,
    ) -> None:
        """Store a result, and rank it among those of any `problem`. The first one wins.

        Only a later retry replaces one, and only one that met an outage.
        It needs no lease, so that what was paid for is kept.
        """

    async def migrate(self, holder: Writer, move: log_entries.Migrated) -> None:
        """Copy an elite into another island's archive, unless it is there already."""

    async def cached(self, cache_key: str) -> Reply | None: ...

    async def reserve(
        self,
        holder: Writer,
        call: Call,
        allowance: Allowance,
        *,
        more_wait: bool,
        within: float = 0,
    ) -> Reservation:
        """Take a slot and the call's share of the budget, or say why not."""

    async def settle(
        self, call: Call, epoch: int, settlement: Settlement, within: float = 0
    ) -> str:
        """Close a call's account and cache its reply. Return any run that waits for its slot."""

    def serial_lock(self, name: str) -> AbstractAsyncContextManager[object]:
        """Return the lock of this name, which has one holder at a time across all runs."""
