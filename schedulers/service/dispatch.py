"""The scheduler's side of the broker. A message that cannot be sent is only a lost message."""

import asyncio
import logging
from typing import Any

from celery import Celery
from celery.canvas import Signature
from kombu.exceptions import KombuError
from redis import RedisError

from evofleet.infra.broker import depths

log = logging.getLogger(__name__)


class Dispatch:
    """Sends jobs to Celery, and watches the depths of its queues."""

    def __init__(self, app: Celery) -> None:
        self.app = app
        self.depths: dict[str, int] = {}  # empty while the broker cannot be read
        broker: Any = app.connection_for_write()
        transport = broker.connection_errors + broker.channel_errors
        self._errors: tuple[type[Exception], ...] = (KombuError, RedisError, *transport)

    @property
    def queues_are_empty(self) -> bool:
        return bool(self.depths) and not any(self.depths.values())

    async def send(self, signature: "Signature[Any]") -> None:
        try:
            await asyncio.to_thread(signature.apply_async)
        except self._errors as error:
            log.warning("cannot reach the broker, and will send again: %s", error)

    async def look(self) -> None:
        """Read the queues' depths."""
        try:
            self.depths = await asyncio.to_thread(depths, self.app)
        except self._errors as error:
            if self.depths:
                log.warning("cannot read the broker's queues: %s", error)
            self.depths = {}
