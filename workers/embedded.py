"""The worker of one command."""

import logging
import warnings

from celery.exceptions import SecurityWarning

import evofleet.workers.runtime  # noqa: F401  (now, while the garbage collector is off)
from evofleet.infra.address import Address
from evofleet.infra.logs import log_to_stderr
from evofleet.workers.app import serve
from evofleet.workers.crew import Crew
from evofleet.workers.trust import OwnRun

_SLOTS = 10_000  # no limit: threads start as they are needed, and the scheduler bounds the jobs


def main(address: Address, broker: Address, run: str, code: dict[str, object]) -> None:
    log_to_stderr(logging.WARNING)
    warnings.simplefilter("ignore", SecurityWarning)  # on running as root, as its command does
    serve(Crew(address, OwnRun(code), only=run), broker, _SLOTS)
