"""A run, from any machine that reaches its Redis."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Self, TypedDict, Unpack, get_args

from evofleet.client import report
from evofleet.client.blocking import iterate_blocking, run_blocking
from evofleet.client.export_run import What, export, import_run
from evofleet.client.options.settings import fleet_url
from evofleet.client.runs import control
from evofleet.client.runs.reader import read_events, read_run, watch_run
from evofleet.client.saving import saving
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.reporting.schemas.events import Event
from evofleet.pipelines.reporting.schemas.report import Report
from evofleet.pipelines.reporting.schemas.result import Result, Status


class NewLimits(TypedDict, total=False):
    target: float | None
    max_evals: int | None
    max_seconds: float | None
    max_cost: float | None
    max_rounds: int | None
    concurrency: int | None
    priority: int | None


class Run:
    """The run of this name on the fleet at `redis` or EVOFLEET_REDIS_URL, else on this machine.

    It holds no connection. Its methods block, and raise `BadInput` where there is no such run.
    """

    def __init__(self, name: str, *, redis: str | None = None) -> None:
        self.name, self._redis = name, fleet_url(redis)

    def __repr__(self) -> str:
        return f"Run({self.name!r})"

    def status(self) -> Status:
        return run_blocking(read_run(self._redis, self.name)).status()

    def watch(self) -> Iterator[Status]:
        """A status whenever it differs from the last, until the run has ended."""
        last = None
        for reading in iterate_blocking(watch_run(self._redis, self.name)):
            if (status := reading.status()) != last:
                yield (last := status)

    def events(self, *, follow: bool = False, after: str | None = None) -> Iterator[Event]:
        """Those so far or, with `follow`, until the run has ended. `after` is an event's id."""
        batches = read_events(self._redis, self.name, follow=follow, after=after)
        return chain.from_iterable(iterate_blocking(batches))

    def result(self, timeout: float | None = None) -> Result:
        """Waits for the run to finish, also through a pause. Ctrl-C ends only the wait.

        Raises `RunFailed` where it failed or was cancelled, and `TimeoutError` after `timeout`
        seconds.
        """
        began = time.monotonic()
        with closing(iterate_blocking(watch_run(self._redis, self.name))) as readings:
            while not (reading := next(readings)).has_ended:
                if timeout is not None and time.monotonic() - began >= timeout:
                    state = f"the run {self.name} is still {reading.state}."
                    raise TimeoutError(" ".join([state, *reading.holdups()]))
        return reading.final_result()

    def result_so_far(self) -> Result | None:
        """Whatever the run's state. None until its seed is fully measured."""
        return run_blocking(read_run(self._redis, self.name)).result()

    def report(self) -> Report:
        """What changed, where it still fails, what it cost, and how the search went."""
        return run_blocking(report.report(self._redis, self.name))

    def export(self, path: str | os.PathLike[str], what: What = "run") -> None:
        """Writes the whole `run`, its `best` text, its `frontier` as JSON or `results` as CSV."""
        if what not in get_args(What):
            raise BadOption("what", f"must be {', '.join(get_args(What))}")
        with saving(Path(path)) as file:
            run_blocking(export(self._redis, self.name, what, file))

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, name: str | None = None, redis: str | None = None
    ) -> Self:
        """Imports a whole run that was exported. It starts no work."""
        return cls(run_blocking(import_run(fleet_url(redis), Path(path), name)), redis=redis)

    def pause(self) -> Status:
        """No new call starts. Those that are open end, and are kept."""
        return run_blocking(control.halt(self._redis, self.name, "paused"))

    def resume(self, **limits: Unpack[NewLimits]) -> Status:
        """Goes on, with any new limits. They count the whole run, and can reopen a finished one."""
        return run_blocking(control.resume(self._redis, self.name, limits))

    def cancel(self) -> Status:
        """Ends the run, and all waits for it. What it has recorded is kept."""
        return run_blocking(control.halt(self._redis, self.name, "cancelled"))

    def retry(self) -> Status:
        """Sends the work that was set aside again."""
        return run_blocking(control.retry(self._redis, self.name))

    def delete(self) -> None:
        """Removes a run that is not running. The shared cache keeps its replies."""
        run_blocking(control.delete(self._redis, self.name))
