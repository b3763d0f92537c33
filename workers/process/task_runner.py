"""Running a task under a lease on its job, and deciding what each kind of failure does."""

import asyncio
import logging
import re
import time
import traceback
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from redis import RedisError

from evofleet.infra import durations
from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.gateway import Gateway
from evofleet.infra.observability import logs
from evofleet.infra.redaction import redact
from evofleet.infra.store.call_accounting import LeaseLost, Meter
from evofleet.infra.store.codec import NewerFormat
from evofleet.infra.store.protocols import PossiblePoisonJob, StoredRun
from evofleet.infra.store.wait_queues import WaitQueues
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.chain import task_name
from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.pipelines.state.jobs import Step
from evofleet.workers.context import TaskContext
from evofleet.workers.row_memory import RowMemory
from evofleet.workers.tasks.evaluate_shard import evaluate_shard
from evofleet.workers.tasks.migrate import migrate
from evofleet.workers.tasks.mutate import mutate
from evofleet.workers.tasks.promote import promote
from evofleet.workers.user_code import user_loop
from evofleet.workers.user_code.allowlist import Allowlist

log = logging.getLogger(__name__)

# Each returns whether its chain goes on.
PERFORM: dict[Step, Callable[[TaskContext], Coroutine[Any, Any, bool]]] = {
    "mutate": mutate,
    "evaluate_shard": evaluate_shard,
    "promote": promote,
    "migrate": migrate,
}
# Renewals that a lost job's open calls get to finish in. They are paid for, so replies are kept.
_GRACE = 5


class TaskRunner:
    """Runs the tasks of one process. They share one event loop, and so their connections."""

    def __init__(
        self,
        run_named: Callable[[str], StoredRun],
        gateway: Gateway,
        allowlist: Allowlist,
        roles: Sequence[Role],
        memory: RowMemory | None = None,
    ) -> None:
        self._memory = memory or RowMemory()
        self._run_named, self._allowlist, self._roles = run_named, allowlist, roles
        self._gateway, self._wait_queues = gateway, WaitQueues()
        self._poison_jobs, self._one_poison_job = set[tuple[str, int]](), asyncio.Lock()

    def drain(self) -> None:
        """Let open calls end and be recorded, and leave the rest of each job to other workers."""
        self._wait_queues.closed = True

    async def perform(self, step: Step, run: str, job: int) -> bool:
        """Run one task of a job, and return whether its chain goes on."""
        logs.subject.set({"run": run, "task": task_name(step), "job": job})
        try:
            return await self._claim(self._run_named(run), job, step)
        except NewerFormat as error:
            log.warning("the job is left for a newer worker: %s", error)
        except RedisError as error:
            log.warning("the job is left until its lease runs out: %s", error)
        return False

    async def _claim(self, run: StoredRun, job: int, step: Step) -> bool:
        """Claim the job and run its task. Jobs that workers died holding run one at a time."""
        try:
            return await self._run_step(await Lease.claim(run, job, step), step)
        except PossiblePoisonJob:
            if (run.name, job) in self._poison_jobs:
                return False
        # One at a time, or the jobs beside a poison job would be dead-lettered with it.
        self._poison_jobs.add((run.name, job))
        try:
            async with self._one_poison_job:
                return await self._run_step(await Lease.claim(run, job, step, alone=True), step)
        finally:
            self._poison_jobs.remove((run.name, job))

    async def _run_step(self, lease: Lease | None, step: Step) -> bool:
        """Run a claimed task. A lost lease releases the job, and bad input or a crash fails the
        run.
        """
        if lease is None:
            return False
        meter, began = Meter(lease, self._wait_queues), time.monotonic()
        context = TaskContext(
            lease, meter, self._gateway, self._allowlist, self._roles, self._memory
        )
        code = (*lease.spec.user_code("evaluate"), *lease.spec.user_code("mutate"), "")
        user_loop.caller.set(user_loop.Caller(lease.run.name, re.split("[.:]", code[0])[0]))
        task = asyncio.create_task(PERFORM[step](context))
        try:
            goes_on = await _while_held(task, meter)
        except LeaseLost:
            log.info("the job is released, as its lease was lost or the worker is draining")
            task.cancel()
            await meter.abandon()
            await lease.release()
        except (BadInput, CallFailed) as error:
            log.warning("the run fails: %s", redact(str(error)))
            await lease.fail(redact(str(error)), bad_input=isinstance(error, BadInput))
        except NewerFormat as error:
            await lease.decline(error)
            raise
        except RedisError:
            raise
        except Exception:  # noqa: BLE001  (raised again without the secrets that it may quote)
            cause = f"{step} crashed:\n{redact(traceback.format_exc())}"
            await lease.fail(cause)
            raise RunFailed(lease.run.name, cause) from None
        else:
            level = logging.INFO if step in ("mutate", "evaluate_shard") else logging.DEBUG
            log.log(level, "done in %.2f s", time.monotonic() - began)
            return goes_on
        finally:
            task.cancel()
        return False


async def _while_held(task: asyncio.Task[bool], meter: Meter) -> bool:
    """Renew the lease until the task ends. Raise `LeaseLost` once too many renewals fail."""
    misses = 0
    while not (await asyncio.wait([task], timeout=durations.RENEWAL))[0]:
        misses += not await meter.renew()
        if misses >= _GRACE:
            raise LeaseLost
    return task.result()
