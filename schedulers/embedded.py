"""The scheduler of one command."""

import asyncio
import logging

from evofleet.infra.secrets import log_to_stderr
from evofleet.infra.store.connection import Address
from evofleet.schedulers.service import serve


def main(address: Address, broker: Address, run: str) -> None:
    log_to_stderr(logging.WARNING)
    asyncio.run(serve(address, broker, only=run))
