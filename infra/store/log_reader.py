"""A reader's copy of a run's state, kept up to date from the run's log."""

import asyncio
import time
from collections.abc import Callable

from evofleet.infra.store.protocols import LOG_START, StoredRun
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.pipelines.reporting.build_events import EventBuilder, time_of
from evofleet.pipelines.reporting.schemas.events import Event
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.state.usage import UsageCounters

_POLL = 0.05


class Replaced(RunFailed):
    """The name now stands for another run or for none, and this reader must leave it alone."""


class RunView:
    """A view holds a run's state, usage and timeline, and passes new events to `on_event`."""

    def __init__(self, run: StoredRun, on_event: Callable[[Event], object] | None = None) -> None:
        self.run, self._on_event, self._events = run, on_event, EventBuilder(run.name)
        self.state, self.usage, self.timeline = RunState(), UsageCounters(), Timeline()
        self.position, self.entries = LOG_START, 0
        # Seconds since the last sign of life from a scheduler, and from a worker.
        self.unscheduled = self.unworked = 0.0
        self._claims = 0
        self._birth: bytes | None = None

    async def refresh(self) -> None:
        """Read to the end of the log. The state and the usage then describe the same instant."""
        while not await self.turn_page():
            pass

    async def turn_page(self) -> bool:
        """Apply the next page of the log, and return whether it was the last."""
        page = await self.run.read_log(self.position)
        if page is None and self._birth is None:
            raise BadInput(f"there is no run named {self.run.name!r}")
        if page is None:
            raise Replaced(self.run.name, "it was deleted")
        if self._birth not in (None, page.birth):
            raise Replaced(self.run.name, "another command started a new run under its name")
        self._birth = page.birth
        if page.lost_position:
            # A failover or a power cut took the end of the log, and with it entries that we hold.
            self.state, self.timeline = RunState(), Timeline()
            self.position, self.entries = LOG_START, 0
            return False
        for position, entry in page.entries:
            self.state.apply(entry)
            self.position = position
            self.entries += 1
            self.timeline.apply(time_of(place := position.decode()), entry, self.state)
            if self._on_event:
                for event in self._events.events_for(place, entry, self.state, self.timeline):
                    self._on_event(event)
        self.usage, self._claims = page.usage, page.claims
        self.unscheduled, self.unworked = page.unscheduled, page.unworked
        return page.is_last

    async def wait(self, seconds: float, *, or_a_claim: bool = False) -> None:
        """Wait until something is logged, or a job is claimed if asked, for at most `seconds`."""
        await self.run.wait(seconds, self.position, self._claims if or_a_claim else None)

    async def await_open_calls(self, seconds: float) -> None:
        """Wait for the open calls to end, so that their replies are kept and their cost counted."""
        deadline = time.monotonic() + seconds
        await self.refresh()
        while self.usage.open_calls and time.monotonic() < deadline:
            await asyncio.sleep(_POLL)
            await self.refresh()
