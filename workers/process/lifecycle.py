"""Starting, draining and stopping evofleet's part of a Celery worker, with any app and pool."""

import asyncio
import os
import socket
from collections.abc import Callable, Collection
from contextvars import Context
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from evofleet.infra.event_loop import BackgroundLoop
from evofleet.infra.observability.heartbeat import HeartbeatSender
from evofleet.infra.redis_url import Address
from evofleet.infra.store import reads
from evofleet.infra.store.connection import Store
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.queue_names import ROLE_QUEUES
from evofleet.pipelines.state.jobs import Step
from evofleet.workers.process import stuck_threads
from evofleet.workers.row_memory import RowMemory
from evofleet.workers.user_code.allowlist import Allowlist

if TYPE_CHECKING:
    from evofleet.workers.process.task_runner import TaskRunner


class WorkerLifecycle:
    """Owns a worker's event loop, its heartbeat, and the task runner of each of its processes.

    Creating one is cheap and starts nothing, because a host's web processes create one too. With
    `only`, the heartbeat says that the worker serves that one run.
    """

    def __init__(
        self,
        address: Address,
        allowlist: Allowlist,
        *,
        only: str | None = None,
        listener: socket.socket | None = None,
    ) -> None:
        self.address, self.allowlist, self._only, self._listener = (
            address,
            allowlist,
            only,
            listener,
        )
        self.loop = BackgroundLoop()
        self._roles: list[Role] = []
        self._runners: dict[int, TaskRunner] = {}  # by process, for the prefork pool
        self._draining = False
        self._heartbeat: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        # Ends a process whose user code is stuck. In a host's worker, that is not ours to do.
        self.replace: Callable[[], None] | None = None

    def prepare(self, queues: Collection[str]) -> None:
        """Note the worker's roles, and import the tasks so that the pool's forks share them."""
        self._roles = [role for role, queue in ROLE_QUEUES.items() if queue in queues]
        import_module("evofleet.workers.process.task_runner")

    def perform(self, step: Step, run: str, job: int) -> bool:
        """Run one task on the event loop, and return whether its chain goes on.

        Celery's thread or greenlet only waits here.
        """
        return self.loop.run(self._perform(step, run, job))

    def start(self, describe: Callable[[], dict[str, Any]]) -> None:
        """Start the heartbeat. `describe` gives the pool's part of each one."""

        def describe_worker() -> dict[str, Any]:
            return {"kind": "worker", "only": self._only, "draining": self._draining} | describe()

        async def start_heartbeat() -> None:
            sender = HeartbeatSender(Store(self.address, patient=True), describe_worker)
            self._heartbeat = asyncio.create_task(sender.keep(self._listener))

        self.loop.run(start_heartbeat())

    def drain(self) -> None:
        """Start no more model calls, and let those that are open finish."""
        self._draining = True
        if runner := self._runners.get(os.getpid()):
            runner.drain()

    def stop(self) -> None:
        """Stop the heartbeat, which takes the worker off the fleet's list."""

        async def stop_heartbeat() -> None:
            if self._heartbeat and self._heartbeat.cancel():
                await asyncio.wait([self._heartbeat])

        self.loop.run(stop_heartbeat())

    async def _perform(self, step: Step, run: str, job: int) -> bool:
        from evofleet.infra.models.gateway import Gateway
        from evofleet.infra.models.routing import Routes
        from evofleet.workers.process.task_runner import TaskRunner

        if os.getpid() not in self._runners:
            runs = partial(RunStore, store := Store(self.address, patient=True))
            memory = RowMemory(lambda name, rows: reads.sizes(store, runs(name).key("rows"), rows))
            gateway = Gateway(Routes(guards_keys=self.allowlist.guards_keys))
            runner = TaskRunner(runs, gateway, self.allowlist, self._roles, memory)
            self._runners[os.getpid()] = runner
            self._watching = asyncio.create_task(
                stuck_threads.watch(self.replace), context=Context()
            )
        if self._draining:
            self.drain()
        return await self._runners[os.getpid()].perform(step, run, job)
