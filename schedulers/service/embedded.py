"""The scheduler process of local mode, which serves one command's run."""

import asyncio
import logging

from evofleet.infra.broker import OwnApp
from evofleet.infra.observability.logs import log_to_stderr
from evofleet.infra.redis_url import Address
from evofleet.schedulers.service.main import serve


def main(address: Address, broker: Address, run: str) -> None:
    log_to_stderr(logging.WARNING)
    asyncio.run(serve(address, OwnApp(broker), only=run))
