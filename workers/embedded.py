"""The worker of one command."""

import logging
import warnings

from celery.exceptions import SecurityWarning

from evofleet.infra.address import Address
from evofleet.infra.logs import log_to_stderr
from evofleet.infra.models.routes import goes_direct, load_litellm
from evofleet.pipelines.spec import Model
from evofleet.workers.app import serve
from evofleet.workers.crew import Crew
from evofleet.workers.trust import OwnRun

_SLOTS = 10_000  # no limit: threads start as they are needed, and the scheduler bounds the jobs


def _needs_litellm(model: Model) -> bool:
    return not (model.function or model.transport == "direct" or goes_direct(model))


def main(
    address: Address, broker: Address, run: str, code: dict[str, object], models: list[Model]
) -> None:
    if any(map(_needs_litellm, models)):
        load_litellm()  # before the run's clock starts
    log_to_stderr(logging.WARNING)
    warnings.simplefilter("ignore", SecurityWarning)  # on running as root, as its command does
    serve(Crew(address, OwnRun(code), only=run), broker, _SLOTS)
