"""The scheduler service. It holds nothing that Redis does not, so any number may run or die."""

import asyncio
import logging
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from celery import Celery
from kombu.utils import json
from redis import RedisError

from evofleet.infra import durations
from evofleet.infra.observability import logs
from evofleet.infra.observability.heartbeat import HeartbeatSender
from evofleet.infra.redis_url import Address
from evofleet.infra.store import cache, limiter, parked_chains
from evofleet.infra.store.codec import NewerFormat
from evofleet.infra.store.connection import Store
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.runs import ActiveRuns
from evofleet.infra.store.scheduler_writes import OwnershipLost
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.schedulers.service.dispatch import Dispatch
from evofleet.schedulers.service.run_loop import RunLoop

log = logging.getLogger(__name__)

_HANDOVER = 2  # seconds


async def serve(
    address: Address, app: Celery, *, only: str | None = None, listener: socket.socket | None = None
) -> None:
    """Schedule every run that has no other owner, or `only` that one, until SIGTERM."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with Store.open(address, patient=True) as store:
        await _Service(store, Dispatch(app), only).run(stop, listener)


class _Stopped(Exception):
    """Ends the task group, which cancels its tasks."""


class _Service:
    def __init__(self, store: Store, dispatch: Dispatch, only: str | None) -> None:
        self._store, self._dispatch, self._only = store, dispatch, only
        self._active, self._loops = ActiveRuns(store), dict[str, RunLoop]()
        self._group = asyncio.TaskGroup()

    async def run(self, stop: asyncio.Event, listener: socket.socket | None) -> None:
        try:
            async with self._group as group:
                group.create_task(HeartbeatSender(self._store, self._describe).keep(listener))
                group.create_task(_repeat(self._adopt_runs, 0))
                for duty in (self._dispatch.look, self._continue_chains, self._trim):
                    group.create_task(_repeat(duty, durations.SCHEDULER_POLL))
                await stop.wait()
                raise _Stopped
        except* _Stopped:
            log.info("the scheduler has stopped")

    def _describe(self) -> dict[str, Any]:
        owned = sum(loop.owner.taken for loop in self._loops.values())
        broker = {"app": self._dispatch.app.main, "depths": self._dispatch.depths}
        return {"kind": "scheduler", "only": self._only, "busy": owned} | broker

    async def _adopt_runs(self) -> None:
        for name in await self._active.names():
            if self._only in (None, name) and name not in self._loops:
                self._loops[name] = RunLoop(RunStore(self._store, name), self._dispatch)
                self._group.create_task(self._schedule(name))
        await self._active.wait(durations.SCHEDULER_POLL)

    async def _schedule(self, name: str) -> None:
        logs.subject.set({"run": name})
        try:
            if not await _ran_well(self._loops[name]):
                await asyncio.sleep(durations.AFTER_CRASH)
        finally:
            del self._loops[name]

    async def _continue_chains(self) -> None:
        """Send on the hosts' Celery chains whose runs have ended."""
        for waiter in await parked_chains.due(self._store):
            try:
                await self._dispatch.send(
                    self._dispatch.app.signature(json.loads(waiter.signature))
                )
            except Exception:  # it runs the host's code, and must not hold up the others
                log.exception("cannot continue the chain of the task %s", waiter.ticket)

    async def _trim(self) -> None:
        await cache.trim(self._store, await cache.retention(self._store))
        await limiter.forget_idle(self._store)


async def _ran_well(loop: RunLoop) -> bool:
    """Run the loop, and return False if it is not worth another try at once.

    Its errors end here, since one run's trouble must not stop the others.
    """
    try:
        await loop.run()
    except (OwnershipLost, BadInput, RunFailed):  # the last two: it was deleted
        log.debug("the run is not ours to schedule")
    except RedisError as error:
        log.warning("the run is left for another try: %s", error)
    except NewerFormat as error:
        log.warning("the run is left for a newer scheduler: %s", error)
        return False
    except Exception:
        log.exception("cannot schedule the run")
        return False
    finally:
        with suppress(RedisError, TimeoutError):  # then the claim lapses by itself
            await asyncio.wait_for(loop.owner.give_up(), _HANDOVER)
    return True


async def _repeat(duty: Callable[[], Awaitable[None]], seconds: float) -> None:
    """Do `duty` for ever, with this pause, and wait out any trouble with Redis."""
    while True:
        try:
            await duty()
        except (RedisError, NewerFormat) as error:
            log.warning("cannot use Redis, and will try again: %s", error)
            await asyncio.sleep(durations.SCHEDULER_POLL)
        await asyncio.sleep(seconds)
