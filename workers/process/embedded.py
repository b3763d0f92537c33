"""The worker of local mode, which one command starts for its one run."""

import logging
import warnings

from celery.exceptions import SecurityWarning

from evofleet.infra.models.routing import goes_direct, load_litellm
from evofleet.infra.observability.logs import log_to_stderr
from evofleet.infra.redis_url import Address
from evofleet.pipelines.config.spec import Model
from evofleet.workers.process.app import serve
from evofleet.workers.process.lifecycle import WorkerLifecycle
from evofleet.workers.user_code.allowlist import LocalAllowlist

_SLOTS = 10_000  # no limit: threads start as they are needed, and the scheduler bounds the jobs


def _needs_litellm(model: Model) -> bool:
    return not (model.function or model.transport == "direct" or goes_direct(model))


def main(
    address: Address, broker: Address, run: str, code: dict[str, object], models: list[Model]
) -> None:
    """Serve the run until SIGTERM. `code` holds the user's functions and objects, by name."""
    if any(map(_needs_litellm, models)):
        load_litellm()  # before the run's clock starts
    log_to_stderr(logging.WARNING)
    warnings.simplefilter("ignore", SecurityWarning)  # on running as root, as its command does
    serve(WorkerLifecycle(address, LocalAllowlist(code), only=run), broker, _SLOTS, watched=True)
