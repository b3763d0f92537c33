"""Running a worker in evofleet's own Celery app, as opposed to a host's."""

import logging
import signal
from collections.abc import Sequence

from celery import signals
from celery.worker import state

from evofleet.infra.broker import OwnApp
from evofleet.infra.collector import collect_rarely
from evofleet.infra.redis_url import Address
from evofleet.infra.store.heartbeats import process_id
from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.queue_names import CONTROL, ROLE_QUEUES
from evofleet.workers.process.lifecycle import WorkerLifecycle
from evofleet.workers.process.register import add_tasks

log = logging.getLogger(__name__)


def serve(
    lifecycle: WorkerLifecycle,
    broker: Address,
    slots: int,
    roles: Sequence[Role] = (),
    *,
    broadcasts: bool = False,
) -> None:
    """Run a worker until SIGTERM. A slot is a thread with one task under way, and mostly waits.

    `celery inspect` and Flower see only a worker that `broadcasts`.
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
    signals.worker_ready.connect(_stop_quietly)
    collect_rarely()
    worker.start()
    log.info("the worker has stopped")
    raise SystemExit(worker.exitcode)


def _stop_quietly(**_: object) -> None:
    """Replace Celery's SIGTERM handler, which prints a banner that would break a JSON log."""

    def stop(*_: object) -> None:
        log.info("draining: open calls may end, and no new one starts")
        state.should_stop = 0  # type: ignore[assignment]

    signal.signal(signal.SIGTERM, stop)
