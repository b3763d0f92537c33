"""Adding the four tasks to a Celery app, ours or a host's. No setting of the app is changed."""

from typing import Any

from celery import Celery, Task, bootsteps, signals
from celery.worker import state

from evofleet.pipelines.chain import task_name
from evofleet.pipelines.queue_names import CONTROL, QUEUES, ROLE_QUEUES
from evofleet.pipelines.state.jobs import STEPS, Step
from evofleet.workers.process.lifecycle import WorkerLifecycle

_DAY = 86_400
# What is left unset here would come from the host. Leases recover lost work, so the ack is early,
# and the gateway keeps the deadlines.
_OPTIONS: dict[str, Any] = {
    "shared": False,
    "acks_late": False,
    "ignore_result": True,
    "store_errors_even_if_ignored": False,
    "track_started": False,
    "rate_limit": 0,
    "soft_time_limit": _DAY,
    "time_limit": _DAY,
}
_FEW_SLOTS = 64


def add_tasks(app: Celery, lifecycle: WorkerLifecycle) -> None:
    """Register the four tasks, and the bootstep that ties `lifecycle` to the app's worker."""
    for step in STEPS:
        _add_task(app, lifecycle, step)
    bootstep = type(
        "LifecycleBootstep", (_LifecycleBootstep,), {"lifecycle": lifecycle, "name": "evofleet"}
    )
    app.steps["worker"].add(bootstep)


def _add_task(app: Celery, lifecycle: WorkerLifecycle, step: Step) -> None:
    def task(self: "Task[Any, Any]", run: str, job: int) -> None:
        if not lifecycle.perform(step, run, job):
            self.request.chain = None

    app.task(name=task_name(step), bind=True, **_OPTIONS)(task)  # type: ignore[no-untyped-call]


class _LifecycleBootstep(bootsteps.StartStopStep):
    """Starts and stops the lifecycle with a Celery worker that consumes a queue of ours.

    `-Q evofleet` alone stands for all three queues.
    """

    requires = ("celery.worker.components:Pool",)
    lifecycle: WorkerLifecycle

    def __init__(self, worker: Any, **_: object) -> None:
        queues = worker.app.amqp.queues
        self.queues = [name for name in QUEUES if name in queues.consume_from]
        self.enabled = bool(self.queues)
        if self.queues == [CONTROL]:
            queues.select([*queues.consume_from, *ROLE_QUEUES.values()])
            self.queues = list(QUEUES)
        if self.enabled:
            self.lifecycle.prepare(self.queues)

    def start(self, worker: Any) -> None:
        pool = type(worker.pool).__module__.rpartition(".")[2].replace("thread", "threads")
        if pool == "threads":
            # A thread that ends does not wake Celery's loop, which would sleep on a free slot.
            tick = 0.02 if worker.concurrency <= _FEW_SLOTS else 0.2
            worker.timer.call_repeatedly(tick, lambda: None)

        def describe() -> dict[str, Any]:
            # Not `active_requests`: a weak set cannot be read while other threads change it.
            held = list(state.requests.values())
            busy = sum(bool(task.time_start) for task in held if task.name.startswith("evofleet."))
            slots = 1 if pool == "solo" else worker.concurrency
            setup = {"app": worker.app.main, "pool": pool, "queues": self.queues}
            return setup | {"slots": slots, "busy": busy}

        self.lifecycle.start(describe)
        signals.worker_shutdown.connect(self._stop_lifecycle)  # after the pool has drained

    def close(self, worker: Any) -> None:
        self.lifecycle.drain()

    def _stop_lifecycle(self, **_: object) -> None:
        self.lifecycle.stop()
