"""A fleet's two kinds of process."""

import asyncio
import logging
import sys
from pathlib import Path

from evofleet.infra.secrets import log_to_stderr
from evofleet.infra.store.connection import Address, ping
from evofleet.schedulers import service
from evofleet.workers.trust import Allowlist

log = logging.getLogger(__name__)


def worker(redis: str, modules: tuple[str, ...], endpoints: tuple[str, ...], threads: int) -> None:
    address = _reach(redis)
    sys.path.append(str(Path.cwd()))
    from evofleet.workers import app  # it brings in litellm, which the scheduler must not pay for

    log.info("the worker is starting to take tasks")
    app.serve(address, address, Allowlist(modules, endpoints), threads)


def scheduler(redis: str) -> None:
    address = _reach(redis)
    log.info("the scheduler is waiting for runs")
    asyncio.run(service.serve(address, address))


def _reach(redis: str) -> Address:
    log_to_stderr(logging.INFO)
    asyncio.run(ping(Address(redis)))
    return Address(redis)
