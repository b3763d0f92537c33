"""Running a worker in evofleet's own Celery app, as opposed to a host's."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from multiprocessing import parent_process

from celery import signals
from celery.worker import state

from evofleet.infra.broker import OwnApp
from evofleet.infra.collector import collect_rarely
from evofleet.infra.redis_url import Address
from evofleet.infra.store.heartbeats import process_id
from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.queue_names import CONTROL, ROLE_QUEUES
from evofleet.workers.evaluation.subprocess.pool import end_idle
from evofleet.workers.process.lifecycle import WorkerLifecycle
from evofleet.workers.process.register import add_tasks
from evofleet.workers.process.supervisor import ask_for_replacement

log = logging.getLogger(__name__)


def serve(
    lifecycle: WorkerLifecycle,
    broker: Address,
    slots: int,
    roles: Sequence[Role] = (),
    *,
    broadcasts: bool = False,
    watched: bool = False,
) -> None:
    """Run a worker until SIGTERM. A slot is a thread with one task under way, and mostly waits.

    `celery inspect` and Flower see only a worker that `broadcasts`. One whose user code is stuck
    drains and exits if it is `watched` or supervised, and otherwise runs its command again.
    """
    app = OwnApp(broker)
    app.conf.worker_enable_remote_control = broadcasts
    add_tasks(app, lifecycle)
    worker = app.Worker(
        hostname=f"evofleet@{process_id()}",
        queues=[CONTROL, *(ROLE_QUEUES[role] for role in roles)],
        pool="threads",
        concurrency=slots,
        quiet=True,
        without_gossip=True,
        without_heartbeat=not broadcasts,
        without_mingle=True,
    )
    stop = _Stop()
    lifecycle.replace = stop.for_replacement
    signals.worker_ready.connect(stop.on_sigterm)
    collect_rarely()
    worker.start()
    log.info("the worker has stopped")
    if stop.wants_replacement and not (watched or parent_process()):
        end_idle()
        os.execv(sys.executable, sys.orig_argv)
    raise SystemExit(worker.exitcode)


class _Stop:
    """Makes the worker drain and stop, and remembers whether another is to follow it."""

    def __init__(self) -> None:
        self.wants_replacement = False

    def on_sigterm(self, **_: object) -> None:
        """Replace Celery's SIGTERM handler, which prints a banner that would break a JSON log."""
        signal.signal(signal.SIGTERM, self._for_good)

    def for_replacement(self) -> None:
        if state.should_stop is None:
            self.wants_replacement = True
            ask_for_replacement()
            state.should_stop = 0  # type: ignore[assignment]

    def _for_good(self, *_: object) -> None:
        log.info("draining: open calls may end, and no new one starts")
        self.wants_replacement = False
        state.should_stop = 0  # type: ignore[assignment]
