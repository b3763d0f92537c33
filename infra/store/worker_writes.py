"""A worker's writes, made under its lease on one step of one job."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from uuid import uuid4

from evofleet.infra import durations
from evofleet.infra.store.codec import NewerFormat
from evofleet.infra.store.heartbeats import process_id
from evofleet.infra.store.protocols import Child, StoredRun, Writer
from evofleet.infra.store.reads import problem_of
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job, Step

_POISON_STALLS = 2  # stalls from which a job may be a poison job


@dataclass(frozen=True)
class Lease:
    """A lease is one worker's right to one step of a job, which lapses unless it is renewed."""

    run: StoredRun
    birth: bytes  # the run's incarnation id
    spec: Spec
    job: Job
    holder: Writer

    @classmethod
    async def claim(
        cls, run: StoredRun, job_id: int, step: Step, *, alone: bool = False
    ) -> Self | None:
        """Take a step of a job, or return None for a late or doubled message.

        A job that workers died with raises `PossiblePoisonJob`, unless it will be `alone`: the only
        such job in its process.
        """
        holder = Writer(f"{process_id()}/{uuid4().hex}", job_id)
        try:
            claim = await run.claim(holder, step, None if alone else _POISON_STALLS)
        except NewerFormat as error:
            await _decline(run, holder, error)
            raise
        if claim is None:
            return None
        job = claim.job.model_copy(update={"candidate": claim.child}) if claim.child else claim.job
        return cls(run, claim.birth, claim.spec, job, holder)

    @property
    def candidate(self) -> str:
        """The job's candidate. From evaluate_shard on, every job has one."""
        assert self.job.candidate is not None
        return self.job.candidate

    async def release(self) -> None:
        """Hand the step back undone, for another worker."""
        await self.run.release(self.holder, 0)

    async def decline(self, error: NewerFormat) -> None:
        """Leave the job for a newer worker."""
        await _decline(self.run, self.holder, error)

    async def advance(self, step: Step | None) -> bool:
        """Hand the job to `step`, or close it. Return whether the chain goes on."""
        advanced = await self.run.advance(self.holder, step, log_entries.Closed(job=self.job.id))
        return advanced and step is not None

    async def enter(
        self,
        children: Iterable[CandidateRecord | log_entries.Refused],
        bill: log_entries.Billed,
        trace: Trace | None = None,
    ) -> bool:
        """Add a proposal's children to the run. Return whether any was new, to be scored."""
        closed = log_entries.Closed(job=self.job.id)
        return await self.run.enter(self.holder, [*map(self._child, children)], bill, closed, trace)

    async def record(
        self, scored: log_entries.Scored, trace: Trace, *, hit: bool, within: float = 0
    ) -> None:
        """Store one result, even where the lease has lapsed."""
        ranked = self.spec.scoring.wants_states and scored.outcome.score is not None
        problem = problem_of(self.spec, scored.row) if ranked else None
        await self.run.record(self.birth, scored, trace, hit=hit, problem=problem, within=within)

    async def decide(
        self, decided: log_entries.Decided, quality: float, islands: Iterable[int]
    ) -> bool:
        """Apply a promotion decision. Return False where the rung already has one."""
        return await self.run.decide(self.holder, decided, quality, list(islands))

    async def migrate(self, move: log_entries.Migrated) -> None:
        await self.run.migrate(self.holder, move)

    async def budget_exhausted(self, limit: log_entries.Limit) -> None:
        """Log, once for this lease, that the budget refused a call."""
        entry = log_entries.BudgetExhausted(job=self.job.id, limit=limit)
        await self.run.note(self.holder, self.holder.token, entry)

    async def probed(self, *, takes_temperature: bool) -> None:
        entry = log_entries.Probed(takes_temperature=takes_temperature)
        await self.run.note(self.holder, "probe", entry)

    async def warn(self, topic: str, text: str) -> None:
        """Warn the run's user, once for each topic."""
        await self.run.note(self.holder, topic, log_entries.Warned(text=text))

    async def fail(self, error: str, *, bad_input: bool = False) -> None:
        """Halt the whole run as failed."""
        halted = log_entries.Halted(state="failed", error=error, bad_input=bad_input)
        await self.run.halt(halted, self.holder)

    def _child(self, child: CandidateRecord | log_entries.Refused) -> Child:
        if isinstance(child, log_entries.Refused):
            return Child(None, child)
        duplicate = log_entries.Refused(
            job=self.job.id, reason="duplicate", detail="it was tried before", change=child.change
        )
        return Child(log_entries.Entered(entry=child, job=self.job.id), duplicate)


async def _decline(run: StoredRun, holder: Writer, error: NewerFormat) -> None:
    """Release the job for a while, and tell the run's user why it may have to wait."""
    text = f"The worker {process_id()} left work for a newer one: {error}"
    await run.note(holder, "newer format", log_entries.Warned(text=text))
    await run.release(holder, durations.AFTER_DECLINE)
