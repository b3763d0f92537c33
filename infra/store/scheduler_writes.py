"""The scheduler's transitions. Only a run's one owner can make them."""

from dataclasses import dataclass
from uuid import uuid4

from evofleet.infra.store import runs
from evofleet.infra.store.codec import pack
from evofleet.infra.store.connection import RunStore
from evofleet.pipelines.state.jobs import Step
from evofleet.pipelines.state.log_entries import (
    Admitted,
    DeadLettered,
    Decided,
    Halted,
    Selected,
    Staged,
)


class OwnershipLost(Exception):
    """The run has halted, was started again, or has another owner."""


@dataclass(frozen=True)
class Overdue:
    job: int
    step: Step
    stalls: int  # how often a worker took it and fell silent
    resends: int  # how often it fell due since a worker last had it


class Ownership:
    def __init__(self, run: RunStore) -> None:
        self._run, self.token, self.taken = run, uuid4().hex, False

    async def keep(self) -> list[Overdue]:
        """Takes the run or renews the claim on it. Once lost, it is never taken again."""
        due = await self._run.call("own", self.token, int(not self.taken))
        if due is None:
            raise OwnershipLost
        self.taken = True
        return [Overdue(job, step.decode(), *counts) for job, step, *counts in due]

    async def give_up(self) -> None:
        if self.taken:
            await self._run.call("disown", self.token)

    async def set_aside(self, entry: DeadLettered) -> None:
        await self._run.call("set_aside", self.token, entry.job, pack(entry))

    async def admit(self, admitted: Admitted) -> None:
        job = admitted.job
        released = (job.island, job.candidate or "", "" if job.rung is None else job.rung)
        opened = (job.id, pack(job), job.first_step, pack(admitted))
        if not await self._run.call("admit", self.token, *opened, *released):
            raise OwnershipLost

    async def judge(self, decided: Decided, island: int) -> None:
        verdict = (decided.candidate, decided.rung, decided.verdict, pack(decided))
        await self._run.call("judge", "", self.token, *verdict, "", island)

    async def stage(self, staged: Staged, position: bytes) -> None:
        await self._run.call("note", "", self.token, b"staged at " + position, pack(staged))

    async def select(self, selected: Selected, position: bytes) -> None:
        if not await self._run.call("select", self.token, position, pack(selected)):
            raise OwnershipLost

    async def halt(self, halted: Halted) -> None:
        await runs.halt(self._run, halted, token=self.token)
