"""`Run`, the handle by which to follow and control a run from any machine."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Self, Unpack, get_args

from evofleet.client import report
from evofleet.client.blocking import iterate_blocking, run_blocking
from evofleet.client.export_run import What, export, import_run
from evofleet.client.options.keywords import NewLimits
from evofleet.client.options.settings import fleet_url
from evofleet.client.runs import control
from evofleet.client.runs.reader import read_events, read_run, watch_run
from evofleet.client.saving import saving
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.reporting.schemas.events import Event
from evofleet.pipelines.reporting.schemas.report import Report
from evofleet.pipelines.reporting.schemas.result import Result, Status


class Run:
    """A handle on the run called `name`.

    The run is on the fleet at `redis` or EVOFLEET_REDIS_URL, or else in local mode on this machine.
    The handle holds no connection. Its methods block, and raise `BadInput` if there is no such run.
    """

    def __init__(self, name: str, *, redis: str | None = None) -> None:
        self.name, self._redis = name, fleet_url(redis)

    def __repr__(self) -> str:
        return f"Run({self.name!r})"

    def status(self) -> Status:
        """Return the run's progress at this moment."""
        return run_blocking(read_run(self._redis, self.name)).status()

    def watch(self) -> Iterator[Status]:
        """Yield the run's status each time that it changes, until the run has ended."""
        last = None
        for reading in iterate_blocking(watch_run(self._redis, self.name)):
            if (status := reading.status()) != last:
                yield (last := status)

    def events(self, *, follow: bool = False, after: str | None = None) -> Iterator[Event]:
        """Yield the run's events so far or, with `follow`, until it has ended.

        Pass an event's id as `after` to continue from there.
        """
        batches = read_events(self._redis, self.name, follow=follow, after=after)
        return chain.from_iterable(iterate_blocking(batches))

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the run to finish, even through a pause, and return its result.

        Raise `RunFailed` if it failed or was cancelled, and `TimeoutError` after `timeout` seconds.
        Ctrl-C ends only the wait.
        """
        began = time.monotonic()
        with closing(iterate_blocking(watch_run(self._redis, self.name))) as readings:
            while not (reading := next(readings)).has_ended:
                if timeout is not None and time.monotonic() - began >= timeout:
                    state = f"the run {self.name} is still {reading.state}."
                    raise TimeoutError(" ".join([state, *reading.holdups()]))
        return reading.final_result()

    def result_so_far(self) -> Result | None:
        """Return the result so far without waiting, or None until the seed is scored on val."""
        return run_blocking(read_run(self._redis, self.name)).result()

    def report(self) -> Report:
        """Return what changed, where the prompt still fails, the cost, and how the search went."""
        return run_blocking(report.report(self._redis, self.name))

    def export(self, path: str | os.PathLike[str], what: What = "run") -> None:
        """Write to `path` the whole `run`, its `best` text, its `frontier` or its `results`.

        `prompt` is the best's whole request as a template. It and the frontier are JSON, and
        the results are CSV. A warning is logged where the file lacks something that was scored.
        """
        if what not in get_args(What):
            raise BadOption("what", f"must be {', '.join(get_args(What))}")
        with saving(Path(path)) as file:
            for warning in run_blocking(export(self._redis, self.name, what, file)):
                logging.getLogger(__name__).warning(warning)

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, name: str | None = None, redis: str | None = None
    ) -> Self:
        """Import a whole run that was exported, and return its handle. No work is started."""
        return cls(run_blocking(import_run(fleet_url(redis), Path(path), name)), redis=redis)

    def pause(self) -> Status:
        """Stop starting calls. Those that are open finish, and their results are kept."""
        return run_blocking(control.halt(self._redis, self.name, "paused"))

    def resume(self, **limits: Unpack[NewLimits]) -> Status:
        """Continue the run, with any new limits.

        Limits count the whole run, not only what follows. Higher ones can reopen a finished run.
        """
        return run_blocking(control.resume(self._redis, self.name, limits))

    def cancel(self) -> Status:
        """End the run, and every wait for it. What it has recorded is kept."""
        return run_blocking(control.halt(self._redis, self.name, "cancelled"))

    def retry(self) -> Status:
        """Send the run's dead-lettered jobs again."""
        return run_blocking(control.retry(self._redis, self.name))

    def delete(self) -> None:
        """Delete a run that is not running. The shared cache keeps its replies."""
        run_blocking(control.delete(self._redis, self.name))
