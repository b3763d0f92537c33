"""The scheduler service. It holds nothing that Redis does not, so any number may run or die."""

import asyncio
import logging
import time
import traceback

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from evofleet.infra.broker import celery_app
from evofleet.infra.secrets import redact
from evofleet.infra.store.codec import NewerFormat
from evofleet.infra.store.connection import Address, RunStore, Store
from evofleet.infra.store.ownership import Deposed, Ownership
from evofleet.infra.store.runs import ActiveRuns
from evofleet.infra.store.view import RunView
from evofleet.pipelines.canvas import job_chain
from evofleet.pipelines.facts import Admitted, Halted, Judged, Selected, Staged
from evofleet.pipelines.jobs import Step
from evofleet.schedulers.planner import Decision, decide

log = logging.getLogger(__name__)

_RENEWAL = 1  # seconds
_LONGEST_WAIT = 0.25  # events wake the scheduler; only the time limit needs a clock
_MOST_STALLS = 5


async def serve(address: Address, broker: Address, only: str | None = None) -> None:
    """Steers every active run that has no other owner, or `only` the one of that name."""
    app = celery_app(broker)
    async with Store.open(address) as store, asyncio.TaskGroup() as group:
        active, steering = ActiveRuns(store), dict[str, asyncio.Task[None]]()
        while True:
            try:
                names = await active.names()
                steering = {name: task for name, task in steering.items() if not task.done()}
                for name in names:
                    if only in (None, name) and name not in steering:
                        steering[name] = group.create_task(_adopt(RunStore(store, name), app))
                await active.wait(_RENEWAL)
            except RedisError as error:
                log.warning("cannot use Redis, and will try again: %s", error)
                await asyncio.sleep(_RENEWAL)


async def _adopt(run: RunStore, app: Celery) -> None:
    try:
        await _Helm(run, app).steer()
    except Deposed:
        log.debug("%s is not ours to schedule", run.name)
    except (RedisError, OperationalError, NewerFormat) as error:
        log.warning("%s is left for another try: %s", run.name, error)
    except Exception:  # one run's trouble must not stop the others
        log.exception("cannot schedule %s", run.name)


class _Helm:
    def __init__(self, run: RunStore, app: Celery) -> None:
        self._run, self._app = run, app
        self._owner, self._view = Ownership(run), RunView(run)

    async def steer(self) -> None:
        await self._recover()
        log.info("scheduling %s", self._run.name)
        renewed = time.monotonic()
        while True:
            await self._view.refresh()
            if halted := self._view.ledger.halted:
                log.info("%s is %s", self._run.name, halted.state)
                return
            if decision := self._decide():
                await self._apply(decision)
            else:
                await self._view.wait(_LONGEST_WAIT)
            if time.monotonic() - renewed >= _RENEWAL:
                await self._recover()
                renewed = time.monotonic()

    def _decide(self) -> Decision | None:
        try:
            return decide(self._view.ledger, self._view.books)
        except Exception:  # it would recur on every try, so the run's user must hear of it
            log.exception("cannot decide for %s", self._run.name)
            error = f"the scheduler crashed:\n{redact(traceback.format_exc())}"
            return Halted(state="failed", error=error)

    async def _apply(self, decision: Decision) -> None:
        match decision:
            case Admitted(job=job):
                await self._owner.admit(decision)
                await self._send(job.id, job.first_step)
            case Judged():
                island = self._view.ledger.members[decision.candidate].entry.island
                await self._owner.judge(decision, island)
            case Staged():
                await self._owner.stage(decision, self._view.position)
            case Selected():
                await self._owner.select(decision, self._view.position)
            case Halted():
                await self._owner.halt(decision)
                raise Deposed

    async def _recover(self) -> None:
        """Keeps the run, and sends again whatever outlived its lease."""
        for overdue in await self._owner.keep():
            if overdue.stalls >= _MOST_STALLS:
                error = (
                    f"a worker died or froze {overdue.stalls} times in the same {overdue.step} "
                    "task. The metric or evaluator may be crashing it"
                )
                await self._apply(Halted(state="failed", error=error))
            await self._send(overdue.job, overdue.step)

    async def _send(self, job: int, step: Step) -> None:
        await asyncio.to_thread(job_chain(self._app, self._run.name, job, step).apply_async)
