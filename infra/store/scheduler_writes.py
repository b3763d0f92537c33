"""The scheduler's writes. Only a run's one owner can make them."""

from uuid import uuid4

from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.protocols import Overdue, StoredRun, Writer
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


class Ownership:
    """An ownership is one scheduler's right to a run, which lapses unless it is renewed."""

    def __init__(self, run: StoredRun) -> None:
        self._run, self.token, self.taken = run, uuid4().hex, False
        self._writer = Writer(self.token)

    async def keep(self) -> list[Overdue]:
        """Take or renew the ownership, and return the overdue jobs. Once lost, it stays lost."""
        due = await self._run.own(self._writer, take=not self.taken)
        if due is None:
            raise OwnershipLost
        self.taken = True
        return due

    async def give_up(self) -> None:
        if self.taken:
            await self._run.disown(self._writer)

    async def dead_letter(self, entry: DeadLettered) -> None:
        await self._run.dead_letter(self._writer, entry)

    async def apply(
        self, decision: Admitted | Decided | Staged | Selected | Halted, view: RunView
    ) -> None:
        """Write a decision that the planner made on this view of the run."""
        run, owner, still_ours = self._run, self._writer, True
        match decision:
            case Admitted():
                still_ours = await run.admit(owner, decision)
            case Decided():
                island = view.state.population.by_id[decision.candidate].island
                await run.decide(owner, decision, 0, [island])  # it never archives: no quality
            case Staged():
                await run.note(owner, f"staged at {view.position.decode()}", decision)
            case Selected():
                still_ours = await run.select(owner, decision, view.position)
            case Halted():
                await run.halt(decision, owner)
        if not still_ours:
            raise OwnershipLost
