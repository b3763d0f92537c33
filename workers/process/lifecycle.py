"""evofleet's part in a Celery worker, whatever its app and its pool."""

import asyncio
import os
import socket
from collections.abc import Callable, Collection
from importlib import import_module
from typing import TYPE_CHECKING, Any

from evofleet.infra.event_loop import BackgroundLoop
from evofleet.infra.observability.heartbeat import HeartbeatSender
from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import Store
from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.queue_names import ROLE_QUEUES
from evofleet.pipelines.state.jobs import Step
from evofleet.workers.user_code.allowlist import Trust

if TYPE_CHECKING:
    from evofleet.workers.process.task_runner import Runtime


class WorkerLifecycle:
    """Making one is cheap, and starts nothing: a host's web processes make one too."""

    def __init__(
        self,
        address: Address,
        trust: Trust,
        *,
        only: str | None = None,
        listener: socket.socket | None = None,
    ) -> None:
        self.address, self.trust, self._only, self._listener = address, trust, only, listener
        self.loop = BackgroundLoop()
        self._roles: list[Role] = []
        self._runtimes: dict[int, Runtime] = {}  # by process, for the prefork pool
        self._draining = False
        self._pulse: asyncio.Task[None] | None = None

    def prepare(self, queues: Collection[str]) -> None:
        """Before the pool starts, so that its forks share what is imported here."""
        self._roles = [role for role, queue in ROLE_QUEUES.items() if queue in queues]
        import_module("evofleet.workers.process.task_runner")

    def perform(self, step: Step, run: str, job: int) -> bool:
        """Whether the chain goes on. Celery's thread or greenlet only waits here."""
        return self.loop.run(self._perform(step, run, job))

    def start(self, describe: Callable[[], dict[str, Any]]) -> None:
        def whole() -> dict[str, Any]:
            return {"kind": "worker", "only": self._only, "draining": self._draining} | describe()

        async def start_pulse() -> None:
            pulse = HeartbeatSender(Store(self.address, patient=True), whole)
            self._pulse = asyncio.create_task(pulse.keep(self._listener))

        self.loop.run(start_pulse())

    def drain(self) -> None:
        self._draining = True
        if runtime := self._runtimes.get(os.getpid()):
            runtime.drain()

    def leave(self) -> None:
        async def stop_pulse() -> None:
            if self._pulse and self._pulse.cancel():
                await asyncio.wait([self._pulse])

        self.loop.run(stop_pulse())

    async def _perform(self, step: Step, run: str, job: int) -> bool:
        from evofleet.workers.process.task_runner import Runtime

        if os.getpid() not in self._runtimes:
            self._runtimes[os.getpid()] = Runtime(self.address, self.trust, self._roles)
        if self._draining:
            self.drain()
        return await self._runtimes[os.getpid()].perform(step, run, job)
