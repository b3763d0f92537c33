"""Reads runs for their users: the status, the result and the events."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from evofleet.client.options.settings import RUN_NAME
from evofleet.client.runs.backend import Backend, open_backend
from evofleet.infra.store import runs, summaries
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.overview import troubles
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.pipelines.reporting.build_result import (
    brief_result_of,
    result_of,
    status_of,
)
from evofleet.pipelines.reporting.schemas.events import Event
from evofleet.pipelines.reporting.schemas.result import Result, State, Status
from evofleet.pipelines.reporting.schemas.summary import Summary
from evofleet.pipelines.reporting.standing import present_state
from evofleet.pipelines.reporting.verdict import next_step

_SILENCE = 45  # seconds; a worker's first start can take half of that
_POLL, _FLEET_POLL = 0.1, 2
_LAST_CALLS = 2


class Listed(NamedTuple):
    """A run in a list of runs."""

    status: Status
    result: Result | None  # a brief one
    created: datetime

    @classmethod
    def of(cls, summary: Summary, created: float) -> "Listed":
        return cls(summary.status, summary.result, datetime.fromtimestamp(created, UTC))


@dataclass
class RunReader:
    """Follows one run's log, and builds its status and result from the run state."""

    backend: Backend
    view: RunView
    remarks: list[str] = field(default_factory=list)
    abandoned: bool = False  # its command is gone, without having been able to say so
    _troubles: list[str] = field(default_factory=list)  # the fleet's
    _suspected: list[str] | None = None
    _fleet_read: float = -_FLEET_POLL

    @property
    def state(self) -> State:
        halted = self.view.state.lifecycle.halted
        return present_state(halted.state if halted else "running", is_abandoned=self.abandoned)

    @property
    def has_ended(self) -> bool:
        return self.state not in ("running", "paused")

    async def refresh(self) -> None:
        """Read the new log entries and, every few seconds, the fleet's health."""
        stack = self.backend.stack
        self.abandoned = _is_abandoned(self.backend, self.view.run.name)
        await self.view.refresh()
        if not stack and time.monotonic() - self._fleet_read >= _FLEET_POLL:
            found, before = await troubles(self.backend.store), self._suspected
            # After an outage of Redis, every process looks silent for a moment.
            self._troubles = [each for each in found if before is None or each in before]
            self._suspected, self._fleet_read = found, time.monotonic()

    async def changes(self) -> AsyncGenerator[None]:
        """Yield now, and after each refresh until the run has ended."""
        while not self.has_ended:
            yield
            await asyncio.sleep(_POLL)
            if self.backend.stack:
                self.backend.stack.check()
            await self.refresh()
        await self.view.await_open_calls(_LAST_CALLS)
        yield

    def status(self) -> Status:
        status = status_of(self.view.run.name, self.state, self.view.state, self.view.usage)
        notes, warnings = [*self.remarks, *status.notes], [*status.warnings, *self.holdups()]
        return status.model_copy(update={"notes": notes, "warnings": warnings})

    def result(self) -> Result | None:
        return result_of(self.view.run.name, self.state, self.view.state, self.view.usage)

    def brief_result(self) -> Result | None:
        return brief_result_of(self.view.run.name, self.state, self.view.state, self.view.usage)

    def summary(self) -> Summary:
        return Summary(status=self.status(), result=self.brief_result())

    def next_step(self) -> str | None:
        return next_step(self.status(), is_local=self.backend.stack is not None)

    def final_result(self) -> Result:
        """Return the result of a run that has ended. Raise `RunFailed` unless it finished."""
        name, state = self.view.run.name, self.view.state
        if self.state != "finished":
            raise RunFailed(
                name,
                (state.lifecycle.halted and state.lifecycle.halted.error) or f"it was {self.state}",
            )
        if result := self.result():
            return result
        raise RunFailed(name, f"no val row got a reply: {state.evaluations.failures[0].error}")

    def holdups(self) -> Iterator[str]:
        """Yield the reasons why a running run makes no progress."""
        if self.state != "running":
            return
        if self._troubles:
            yield from self._troubles
        elif self.view.unscheduled > _SILENCE:
            yield "No scheduler owns this run. The schedulers' logs say why."
        elif self.view.unworked > _SILENCE:
            yield "No worker is serving this run: they are busy with others, or stuck."


@asynccontextmanager
async def open_run(redis: str | None, name: str) -> AsyncIterator[tuple[Backend, RunStore]]:
    if not RUN_NAME.fullmatch(name):
        raise BadInput(f"there is no run named {name!r}")
    async with open_backend(redis) as backend:
        yield backend, RunStore(backend.store, name)


async def read(backend: Backend, view: RunView) -> RunReader:
    """Return a reader that is up to date with the run's log."""
    reader = RunReader(backend, view)
    await reader.refresh()
    return reader


async def read_run(redis: str | None, name: str) -> RunReader:
    async with open_run(redis, name) as (backend, run):
        return await read(backend, RunView(run))


async def list_runs(redis: str | None, limit: int) -> list[Listed]:
    async with open_backend(redis) as backend:
        return [
            Listed.of(await _summary(backend, RunStore(backend.store, name)), created)
            for name, created in (await runs.dated(backend.store))[:limit]
        ]


async def _summary(backend: Backend, run: RunStore) -> Summary:
    stored = await stored_summary(backend, run, detailed=False)
    if stored and not stored.is_behind:
        return stored.summary
    return (await read(backend, RunView(run))).summary()


async def stored_summary(
    backend: Backend, run: RunStore, *, detailed: bool
) -> summaries.Stored | None:
    """Return what a long run's scheduler stored."""
    is_abandoned = _is_abandoned(backend, run.name)
    return await summaries.read(run, detailed=detailed, is_abandoned=is_abandoned)


def _is_abandoned(backend: Backend, name: str) -> bool:
    return backend.stack is not None and not backend.stack.serves(name)


async def watch_run(redis: str | None, name: str) -> AsyncGenerator[RunReader]:
    """Yield the same reader after each refresh, until the run has ended."""
    async with open_run(redis, name) as (backend, run):
        reader = await read(backend, RunView(run))
        async for _ in reader.changes():
            yield reader


async def read_events(
    redis: str | None, name: str, *, follow: bool, after: str | None
) -> AsyncGenerator[list[Event]]:
    """Yield a run's events in batches."""
    events: list[Event] = []
    async with open_run(redis, name) as (backend, run):
        view = RunView(run, once_each(events.append, after))
        while not await view.turn_page():  # so that a long log is never held whole
            yield events[:]
            events.clear()
        if not follow:
            yield events
            return
        async for _ in (await read(backend, view)).changes():
            yield events[:]
            events.clear()


def once_each(take: Callable[[Event], object], after: str | None = None) -> Callable[[Event], None]:
    """Wrap a listener so that it gets each event once, and only those `after` an id.

    A reader starts again from the first log entry when Redis has lost the last ones.
    """
    last = event_order(after or "0-0-0")

    def pass_on(event: Event) -> None:
        nonlocal last
        if (order := event_order(event.id)) > last:
            last = order
            take(event)

    return pass_on


def event_order(id: str) -> tuple[int, ...]:
    """Return the sort key of an event's id."""
    if not re.fullmatch(r"[0-9]{1,20}(-[0-9]{1,20}){2}", id):
        raise BadInput(f"after must be the id of an event, not {id!r}")
    return tuple(map(int, id.split("-")))


def result_in(reader: RunReader) -> Result:
    """Return the run's result so far. Raise `BadInput` if it has none yet."""
    if result := reader.result():
        return result
    raise BadInput(
        f"the run {reader.view.run.name!r} has no result: its seed is not fully evaluated"
    )
