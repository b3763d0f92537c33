"""A worker's transitions, made under its lease on one step of one job."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self
from uuid import uuid4

from evofleet.infra import durations
from evofleet.infra.store import runs
from evofleet.infra.store.codec import NewerFormat, pack, unpack
from evofleet.infra.store.connection import Argument, RunStore
from evofleet.infra.store.heartbeats import process_id
from evofleet.infra.store.reads import problem_of, result_field
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.outcomes import Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job, Step

_SUSPECT_FROM = 2  # stalls


class Suspect(Exception):
    """Workers died with this job in hand. It may be the cause, or have stood next to it."""


@dataclass(frozen=True)
class Lease:
    run: RunStore
    birth: bytes
    spec: Spec
    job: Job
    token: str

    @classmethod
    async def claim(
        cls, run: RunStore, job_id: int, step: Step, *, alone: bool = False
    ) -> Self | None:
        """A suspect job is given only to a process that runs no other: one where it is `alone`."""
        token = f"{process_id()}/{uuid4().hex}"
        claimed = await run.call("claim", job_id, token, step, "" if alone else _SUSPECT_FROM)
        if claimed is None:
            return None
        if claimed == b"suspect":
            raise Suspect
        birth, packed_spec, packed_job, child = claimed
        try:
            spec, job = unpack(Spec, packed_spec), unpack(Job, packed_job)
        except NewerFormat as error:
            await _decline(run, job_id, token, error)
            raise
        if child:
            job = job.model_copy(update={"candidate": child.decode()})
        return cls(run, birth, spec, job, token)

    @property
    def candidate(self) -> str:
        """From evaluate_shard on, every job has one."""
        assert self.job.candidate is not None
        return self.job.candidate

    async def call(self, script: str, *args: Argument) -> Any:
        return await self.run.call(script, self.job.id, self.token, *args)

    async def release(self) -> None:
        await self.call("release", 0)

    async def decline(self, error: NewerFormat) -> None:
        await _decline(self.run, self.job.id, self.token, error)

    async def advance(self, step: Step | None) -> bool:
        """Hands the job to `step`, or closes it. Whether the chain goes on."""
        advanced = await self.call("advance", step or "", pack(log_entries.Closed(job=self.job.id)))
        return bool(advanced and step)

    async def enter(
        self, children: Iterable[CandidateRecord | log_entries.Refused], bill: log_entries.Billed
    ) -> bool:
        """Whether any child was new, so that the chain goes on."""
        arguments = chain.from_iterable(map(self._entering, children))
        closed = log_entries.Closed(job=self.job.id)
        return bool(await self.call("enter", pack(closed), pack(bill), *arguments))

    async def record(self, scored: log_entries.Scored, trace: Trace, *, hit: bool) -> None:
        score, spec = scored.outcome.score, self.spec
        ranked = spec.scoring.wants_states and score is not None
        await self.run.call(
            "record",
            self.birth,
            result_field(scored.candidate, scored.row),
            pack(scored.outcome),
            pack(trace),
            pack(scored),
            int(scored.outcome.score is not None),
            int(hit),
            *((problem_of(spec, scored.row), score or 0) if ranked else ()),
        )

    async def judge(
        self, decided: log_entries.Decided, quality: float, islands: Iterable[int]
    ) -> bool:
        verdict = (decided.candidate, decided.rung, decided.verdict, pack(decided))
        return bool(await self.call("judge", *verdict, quality, *islands))

    async def migrate(self, move: log_entries.Migrated) -> None:
        await self.call("migrate", move.candidate, move.source, move.target, pack(move))

    async def starve(self, limit: log_entries.Limit) -> None:
        await self.call(
            "note", self.token, pack(log_entries.BudgetExhausted(job=self.job.id, limit=limit))
        )

    async def probed(self, *, takes_temperature: bool) -> None:
        await self.call(
            "note", "probe", pack(log_entries.Probed(takes_temperature=takes_temperature))
        )

    async def warn(self, topic: str, text: str) -> None:
        await self.call("note", topic, pack(log_entries.Warned(text=text)))

    async def fail(self, error: str, *, bad_input: bool = False) -> None:
        halted = log_entries.Halted(state="failed", error=error, bad_input=bad_input)
        await runs.halt(self.run, halted, token=self.token, job=self.job.id)

    def _entering(self, child: CandidateRecord | log_entries.Refused) -> tuple[Argument, ...]:
        if isinstance(child, log_entries.Refused):
            return "", "", "", pack(child)
        duplicate = log_entries.Refused(
            job=self.job.id, reason="duplicate", detail="it was tried before", change=child.change
        )
        entered = log_entries.Entered(entry=child, job=self.job.id)
        return child.id, pack(child), pack(entered), pack(duplicate)


async def _decline(run: RunStore, job: int, token: str, error: NewerFormat) -> None:
    """Leaves the job for a newer worker, and tells the run's user why it may have to wait."""
    warned = log_entries.Warned(
        text=f"The worker {process_id()} left work for a newer one: {error}"
    )
    await run.call("note", job, token, "newer format", pack(warned))
    await run.call("release", job, token, durations.millis(durations.AFTER_DECLINE))
