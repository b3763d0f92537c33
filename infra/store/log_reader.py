"""A reader's copy of a run, kept up to date from its log."""

import asyncio
import time
from collections.abc import Callable

from evofleet.infra.store.codec import unpack_entry
from evofleet.infra.store.connection import RunStore
from evofleet.infra.store.money import dollars
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.pipelines.reporting.build_events import EventBuilder, time_of
from evofleet.pipelines.reporting.schemas.events import Event
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.state.usage import UsageCounters

_PAGE = 2000
_POLL = 0.05
_START = b"0-0"


class Replaced(RunFailed):
    """The name now stands for another run or for none, and this reader must leave it alone."""


class RunView:
    def __init__(self, run: RunStore, on_event: Callable[[Event], object] | None = None) -> None:
        self.run, self._on_event, self._narrator = run, on_event, EventBuilder(run.name)
        self.state, self.usage, self.timeline = RunState(), UsageCounters(), Timeline()
        self.position = _START
        # Seconds since the last sign of life from a scheduler, and from a worker.
        self.unscheduled = self.unworked = 0.0
        self._claims = 0
        self._birth: bytes | None = None

    async def refresh(self) -> None:
        """Afterwards the ledger and the books describe the same instant."""
        while not await self.turn_page():
            pass

    async def turn_page(self) -> bool:
        """Whether it was the last."""
        page = await self.run.call("read", self.position, _PAGE)
        if page is None and self._birth is None:
            raise BadInput(f"there is no run named {self.run.name!r}")
        if page is None:
            raise Replaced(self.run.name, "it was deleted")
        birth, entries, counters = page
        if self._birth not in (None, birth):
            raise Replaced(self.run.name, "another command started a new run under its name")
        self._birth, last = birth, len(entries) < _PAGE
        if self.position != _START and not (entries and entries.pop(0)[0] == self.position):
            # A failover or a power cut took the end of the log, and with it facts that we hold.
            self.state, self.timeline, self.position = RunState(), Timeline(), _START
            return False
        for position, (_, packed) in entries:
            self.state.apply(entry := unpack_entry(packed))
            self.position = position
            self.timeline.apply(time_of(place := position.decode()), entry, self.state)
            if self._on_event:
                for event in self._narrator.events_for(place, entry, self.state, self.timeline):
                    self._on_event(event)
        self._count(dict(zip(map(bytes.decode, counters[::2]), counters[1::2], strict=True)))
        return last

    async def wait(self, seconds: float, *, or_a_claim: bool = False) -> None:
        """Until something is logged, at most `seconds`."""
        streams = {self.run.key("log"): self.position}
        if or_a_claim:
            streams[self.run.key("claims")] = b"0-%d" % self._claims
        await self.run.store.redis.xread(streams, count=1, block=int(seconds * 1000))

    async def await_open_calls(self, seconds: float) -> None:
        """So that their replies are kept, and their cost is in the books."""
        deadline = time.monotonic() + seconds
        await self.refresh()
        while self.usage.open_calls and time.monotonic() < deadline:
            await asyncio.sleep(_POLL)
            await self.refresh()

    def _count(self, counters: dict[str, int]) -> None:
        self.unscheduled = counters.pop("unscheduled") / 1000
        self.unworked = counters.pop("unworked") / 1000
        self._claims = counters.pop("claims")
        self.usage = UsageCounters(
            seconds=counters.pop("millis") / 1000,
            eval_cost=dollars(counters.pop("eval_cost")),
            reflection_cost=dollars(counters.pop("reflection_cost")),
            judgement_cost=dollars(counters.pop("judgement_cost")),
            held_cost=dollars(counters.pop("held_cost")),
            **counters,
        )
