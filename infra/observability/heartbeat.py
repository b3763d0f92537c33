"""A process's heartbeat to Redis, and its HTTP probes."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from redis import RedisError

from evofleet.infra import durations
from evofleet.infra.store import heartbeats
from evofleet.infra.store.connection import Store
from evofleet.pipelines.reporting.schemas.fleet import Heartbeat

log = logging.getLogger(__name__)

_LEAVE_TIMEOUT = 2  # seconds


class HeartbeatSender:
    """A sender that writes what `describe()` returns to Redis, every second."""

    def __init__(self, store: Store, describe: Callable[[], dict[str, Any]]) -> None:
        self._store, self._describe, self._last = store, describe, -float("inf")

    def is_connected(self) -> bool:
        """Return whether a heartbeat has reached Redis recently."""
        return time.monotonic() - self._last < durations.SILENT_AFTER

    async def keep(self, listener: socket.socket | None = None) -> None:
        """Send heartbeats until cancelled, then remove this process from the list.

        With a `listener`, serve the probes and metrics on it too.
        """
        if listener:
            from evofleet.infra.observability.http import serve  # aiohttp takes a while to import

            await serve(listener, self._store, self.is_connected)
        constant = {"id": heartbeats.process_id(), "version": version("evofleet")}
        try:
            while True:
                try:
                    await heartbeats.beat(self._store, Heartbeat(**constant | self._describe()))
                    if self._last > 0 and not self.is_connected():
                        log.warning("back in touch with Redis, so work goes on")
                    self._last = time.monotonic()
                except RedisError as error:
                    log.warning("cannot send a heartbeat: %s", error)
                except Exception:  # else a process that works would look dead from now on
                    log.exception("cannot make a heartbeat")
                await asyncio.sleep(durations.RENEWAL)
        finally:
            with suppress(RedisError, TimeoutError):  # then it is listed as silent for a while
                await asyncio.wait_for(heartbeats.leave(self._store), _LEAVE_TIMEOUT)
