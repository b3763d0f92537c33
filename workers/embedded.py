"""The worker of one command."""

import logging
import warnings

from celery.exceptions import SecurityWarning

from evofleet.infra.secrets import log_to_stderr
from evofleet.infra.store.connection import Address
from evofleet.workers.app import serve
from evofleet.workers.trust import OwnRun


def main(address: Address, broker: Address, code: dict[str, object], concurrency: int) -> None:
    log_to_stderr(logging.WARNING)
    warnings.simplefilter("ignore", SecurityWarning)  # on running as root, as its command does
    # At worst every open call is the straggler of a job of its own, and as many jobs wait.
    serve(address, broker, OwnRun(code), threads=2 * concurrency + 16)
