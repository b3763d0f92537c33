"""Implements `worker` and `scheduler`, which start a fleet's two kinds of process."""

import asyncio
import logging
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from celery import Celery
from celery.app.utils import find_app

from evofleet.cli.listening import listener_at
from evofleet.infra.broker import OwnApp, may_broadcast
from evofleet.infra.observability.logs import log_to_stderr
from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import ping
from evofleet.pipelines.config.spec import Role
from evofleet.pipelines.errors import BadInput
from evofleet.schedulers.service import main
from evofleet.workers.process.app import serve
from evofleet.workers.process.lifecycle import WorkerLifecycle
from evofleet.workers.process.supervisor import supervise
from evofleet.workers.user_code.allowlist import FleetAllowlist as FleetAllowlist

log = logging.getLogger(__name__)


def start_logging(level: str, form: str) -> None:
    log_to_stderr(logging.getLevelNamesMapping()[level.upper()], as_json=form == "json")


def worker(
    redis: str,
    allowlist: FleetAllowlist,
    role: Role | None,
    slots: int,
    processes: int,
    listen: str | None,
) -> None:
    address, listener = Address(redis), listener_at(listen) if listen else None
    asyncio.run(ping(address, wait=True))
    if not (broadcasts := asyncio.run(may_broadcast(address))):
        log.warning("Redis's ACL allows no channels, so Flower and `celery inspect` will not work")
    sys.path.append(str(Path.cwd()))
    for module in allowlist.modules:
        if not (module.partition(".")[0].isidentifier() and find_spec(module.partition(".")[0])):
            raise BadInput(f"--allow-module: there is no module {module!r} here")
    allowed = (", ".join(names) or "none" for names in (allowlist.modules, allowlist.endpoints))
    setup = "starting %d x %d slots for %s; allowed modules: %s; allowed endpoints: %s"
    log.info(setup, processes, slots, role or "both roles", *allowed)
    lifecycle = WorkerLifecycle(address, allowlist, listener=listener)
    work = partial(serve, lifecycle, address, slots, [role] if role else [], broadcasts=broadcasts)
    if processes == 1:
        work()
    else:
        supervise(work, processes)


def scheduler(redis: str | None, host: str | None, listen: str | None) -> None:
    if host:
        app, address = _host_app(host)
    elif redis:
        address = Address(redis)
        app = OwnApp(address)
    else:
        raise BadInput("the scheduler needs --redis, EVOFLEET_REDIS_URL or --app")
    listener = listener_at(listen) if listen else None
    asyncio.run(ping(address, wait=True))
    log.info("the scheduler is waiting for runs")
    asyncio.run(main.serve(address, app, listener=listener))


def _host_app(name: str) -> tuple[Celery, Address]:
    """Load a Celery app as `celery -A` does, and return it with the Redis that its workers use."""
    sys.path.append(str(Path.cwd()))
    try:
        app = find_app(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"--app: cannot load {name}: {error}") from error
    if not (guest := getattr(app, "evofleet", None)):
        raise BadInput(f"--app: {name} has not called evofleet.install(app)")
    return app, guest.address
