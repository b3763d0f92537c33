"""How a command starts and stops local mode's Redis, worker and scheduler."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from evofleet.infra.embedded import append_only, disk, parent_pipe
from evofleet.infra.embedded.executables import python_module, redis_server
from evofleet.infra.embedded.locks import is_locked, try_lock
from evofleet.infra.embedded.paths import LocalPaths
from evofleet.infra.redaction import redact
from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import Store, ping
from evofleet.pipelines.errors import BadInput, StackError

_POLL = 0.02
_HANDOVER_SECONDS = 3  # for the processes of a command that was just killed to exit
_START_SECONDS = 120  # a large store takes a while to load


def _is_failed_write(error: StackError) -> bool:
    """Return whether Redis refused a command because it cannot write to its disk."""
    return "MISCONF" in str(error.__cause__)


class LocalStack:
    """One command's handle on the processes of local mode."""

    def __init__(self) -> None:
        folder = os.environ.get("EVOFLEET_HOME") or platformdirs.user_data_dir("evofleet")
        self.home = LocalPaths(Path(folder).expanduser().resolve())
        self.address = Address(self.home.url(db=0))

    def broker(self, run: str) -> Address:
        """Return a run's own broker, as only its own worker has its code and environment."""
        return Address(self.home.url(db=1), prefix=f"{run}:")

    def serves(self, run: str) -> bool:
        """Return whether some command's worker and scheduler are serving `run`."""
        log = self.home.run_log(run)
        return log.exists() and is_locked(log)

    @asynccontextmanager
    async def running(
        self, run: str | None = None, services: Mapping[str, bytes] = {}
    ) -> AsyncIterator[None]:
        """Keep Redis running inside the block and, for `run`, the `services` too.

        `services` maps each module whose `main` is to run to its pickled arguments.
        """
        self._arguments = (self.home.folder, redis_server(), run, dict(services))
        with ExitStack() as held:
            try:
                self.home.prepare()
                append_only.trim_zeros(self.home)
                self._locks = [held.enter_context(await self._lock(run))] if run else []
                self._reserve = disk.Reserve(self.home) if run else None
            except OSError as error:
                raise disk.unwritable(self.home, error) from error
            self._start_watchdog()
            try:
                await self._await_redis()
                yield
                if run:
                    await self._clear_broker(run)
            except StackError as error:
                if not _is_failed_write(error):
                    raise
                disk.release_reserve(self.home)  # Redis writes what it still holds as it stops
                raise disk.full(self.home) from error
            finally:
                await asyncio.to_thread(self._stop_watchdog)

    async def forget(self, run: str) -> None:
        """Delete a deleted run's broker keys and its log file, and take its data off the disk."""
        await self._clear_broker(run)
        self.home.run_log(run).unlink(missing_ok=True)
        await self.erase_deleted()

    async def erase_deleted(self) -> None:
        """Take all that was deleted in Redis off the disk."""
        async with Store.open(self.address) as store:
            await append_only.rewrite(self.home, store)

    def check(self) -> None:
        """Raise `StackError` if a process or the disk has failed. Restart a killed watchdog."""
        if self._reserve:
            self._reserve.check()
        if (status := self._watchdog.poll()) is None:
            return
        complaint = self._watchdog.communicate()[1].decode(errors="replace").strip()
        if status > 0:
            raise StackError(redact(complaint))
        self._start_watchdog()

    def _start_watchdog(self) -> None:
        # The children import what this process can, the user's own modules included.
        path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        self._watchdog = subprocess.Popen(
            python_module("evofleet.infra.embedded.watchdog"),
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[lock.fileno() for lock in self._locks],
            start_new_session=True,
        )
        parent_pipe.send(self._watchdog, self._arguments)

    def _stop_watchdog(self) -> None:
        """Tell the watchdog to stop, and wait for it.

        Closing the pipe would not do, as a fork of this process may hold it open.
        """
        if self._watchdog.poll() is not None and self._watchdog.returncode < 0:
            self._start_watchdog()  # only a watchdog stops the server
        if self._watchdog.returncode is None:
            self._watchdog.communicate(b"stop")

    async def _lock(self, run: str) -> BinaryIO:
        """Take the lock on a run's log, so that only one command serves the run."""
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while not (lock := try_lock(self.home.run_log(run))):
            if time.monotonic() > deadline:
                raise BadInput(f"another command is running {run!r}; stop it, or use another name")
            await asyncio.sleep(_POLL)
        return lock

    async def _await_redis(self) -> None:
        polls = 0  # a deadline would pass while the machine sleeps
        while True:
            polls += 1
            self.check()
            try:
                return await ping(self.address)
            except StackError as error:
                if _is_failed_write(error) or polls * _POLL > _START_SECONDS:
                    raise
            await asyncio.sleep(_POLL)

    async def _clear_broker(self, run: str) -> None:
        async with Store.open(self.broker(run)) as store:
            async for key in store.redis.scan_iter(store.key("*")):
                await store.redis.delete(key)
