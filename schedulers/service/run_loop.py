"""The loop in which one scheduler owns one run: read its log, decide, and apply."""

import asyncio
import logging
import time
import traceback

from evofleet.infra import durations
from evofleet.infra.redaction import redact
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.scheduler_writes import Ownership, OwnershipLost
from evofleet.pipelines.chain import job_chain
from evofleet.pipelines.state.jobs import Step
from evofleet.pipelines.state.log_entries import Admitted, Halted
from evofleet.schedulers.limits.concurrency import is_crowded
from evofleet.schedulers.planner import Decision, decide
from evofleet.schedulers.service import recovery
from evofleet.schedulers.service.dispatch import Dispatch
from evofleet.schedulers.service.summaries import SummaryWriter

log = logging.getLogger(__name__)

_LONGEST_WAIT = 0.25  # events wake the scheduler; only the time limit needs a clock
_SHORTEST_WAIT = 0.02  # so that a flood of results is read in pages


class RunLoop:
    """Schedules one run for as long as this process owns it."""

    def __init__(self, run: RunStore, dispatch: Dispatch) -> None:
        self._store, self._dispatch = run, dispatch
        self.owner, self._view = Ownership(run), RunView(run)
        self._summary = SummaryWriter(run, self._view)

    async def run(self) -> None:
        """Schedule the run until it halts. Raise `OwnershipLost` if another owns it."""
        view = self._view
        await self._recover()
        log.info("scheduling the run")
        try:
            own = await self._schedule()
        except OwnershipLost:  # as when its user or a worker has halted it
            await view.refresh()
            if not view.state.lifecycle.halted:
                raise
            own = None
        if own:
            # The summary comes first, as local mode ends its scheduler once the run has halted.
            view.state.apply(own)
            await self._summarise_as_owner()
            await self.owner.apply(own, view)
        elif self._summary.is_due:
            await self._summary.write()
        assert view.state.lifecycle.halted
        _log_halt(view.state.lifecycle.halted)

    async def _schedule(self) -> Halted | None:
        """Apply decisions until one is to halt, and return that, or None if the run has halted."""
        view, renewed = self._view, time.monotonic()
        while True:
            # A page at a time, so that a long log does not cost us the run.
            if await view.turn_page():
                if view.state.lifecycle.halted:
                    return None
                if isinstance(decision := self._decide(), Halted):
                    return decision
                if decision:
                    await self._apply(decision)
                else:
                    await self._summarise_as_owner()
                    crowded = is_crowded(view.state.spec, view.usage)
                    await asyncio.gather(
                        view.wait(_LONGEST_WAIT, or_a_claim=crowded),
                        asyncio.sleep(0 if crowded else _SHORTEST_WAIT),
                    )
            if time.monotonic() - renewed >= durations.RENEWAL:
                await self._recover()
                renewed = time.monotonic()

    def _decide(self) -> Decision | None:
        try:
            return decide(self._view.state, self._view.usage)
        except Exception:  # it would recur on every try, so the run's user must hear of it
            log.exception("cannot decide")
            error = f"the scheduler crashed:\n{redact(traceback.format_exc())}"
            return Halted(state="failed", error=error)

    async def _apply(self, decision: Decision) -> None:
        await self.owner.apply(decision, self._view)
        if isinstance(decision, Admitted):
            log.debug("the owner %s admitted job %d", self.owner.token, decision.job.id)
            await self._send(decision.job.id, decision.job.first_step)

    async def _summarise_as_owner(self) -> None:
        """Store a summary if one is due, and keep the ownership however long that takes."""
        if not self._summary.is_due:
            return
        writing = asyncio.create_task(self._summary.write())
        try:
            while not (await asyncio.wait([writing], timeout=durations.RENEWAL))[0]:
                await self._recover()
        finally:
            writing.cancel()

    async def _recover(self) -> None:
        """Renew the ownership, and send again whatever outlived its lease."""
        for due in await self.owner.keep():
            idle = self._dispatch.queues_are_empty
            if dead := recovery.dead_letter(due.job, due.step, due.stalls):
                log.error("job %d is dead-lettered: %s", dead.job, dead.error)
                await self.owner.dead_letter(dead)
            elif recovery.is_worth_sending(due.resends, queues_are_empty=idle):
                log.info("job %d is overdue in %s, and is sent again", due.job, due.step)
                await self._send(due.job, due.step)

    async def _send(self, job: int, step: Step) -> None:
        await self._dispatch.send(job_chain(self._dispatch.app, self._store.name, job, step))


def _log_halt(halted: Halted) -> None:
    if halted.error:
        log.warning("the run has failed: %s", halted.error.splitlines()[0])  # `status` has it all
    else:
        log.info("the run is %s", halted.state)
