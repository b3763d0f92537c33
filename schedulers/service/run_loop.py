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
        renewed = time.monotonic()
        while True:
            # A page at a time, so that a long log does not cost us the run.
            if await view.turn_page():
                await self._summary.write_if_due()
                if halted := view.state.lifecycle.halted:
                    _log_halt(halted)
                    return
                if decision := self._decide():
                    await self._apply(decision)
                else:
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
        if isinstance(decision, Halted):
            # The summary comes first, as local mode ends its scheduler once the run has halted.
            self._view.state.apply(decision)
            await self._summary.write_if_due()
        await self.owner.apply(decision, self._view)
        match decision:
            case Admitted(job=job):
                log.debug("the owner %s admitted job %d", self.owner.token, job.id)
                await self._send(job.id, job.first_step)
            case Halted():
                _log_halt(decision)
                raise OwnershipLost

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
