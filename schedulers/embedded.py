"""The scheduler of one command."""

import asyncio
import logging

from evofleet.infra.address import Address
from evofleet.infra.broker import OwnApp
from evofleet.infra.logs import log_to_stderr
from evofleet.schedulers.service import serve


def main(address: Address, broker: Address, run: str) -> None:
    log_to_stderr(logging.WARNING)
    asyncio.run(serve(address, OwnApp(broker), only=run))
