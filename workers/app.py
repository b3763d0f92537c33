"""The four Celery tasks, and a worker that runs them."""

import os
import socket
from typing import Any

from celery import Celery, Task

from evofleet.infra.broker import celery_app
from evofleet.infra.store.connection import Address
from evofleet.pipelines.canvas import QUEUE, task_name
from evofleet.pipelines.jobs import STEPS, Step
from evofleet.workers.runtime import Runtime
from evofleet.workers.trust import Trust


def add_task(app: Celery, runtime: Runtime, step: Step) -> None:
    # Leases recover lost work, so an early ack is safe.
    @app.task(name=task_name(step), bind=True, shared=False, acks_late=False, ignore_result=True)
    def task(self: "Task[Any, Any]", run: str, job: int) -> None:
        if not runtime.perform(step, run, job):
            self.request.chain = None


def serve(address: Address, broker: Address, trust: Trust, threads: int) -> None:
    """Works until SIGTERM. A thread is one step under way, and mostly waits."""
    app, runtime = celery_app(broker), Runtime(address, trust)
    for step in STEPS:
        add_task(app, runtime, step)
    worker = app.Worker(
        hostname=f"evofleet-{os.getpid()}@{socket.gethostname()}",
        queues=[QUEUE],
        pool="threads",
        concurrency=threads,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)
