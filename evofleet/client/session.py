"""One command's time with a run: start it, follow it to its end, and stop it if interrupted."""

import asyncio
import time
from collections.abc import Callable

from evofleet.client.launch import launch
from evofleet.client.plan import Plan
from evofleet.client.reading import Reading
from evofleet.client.sites import Site, open_site
from evofleet.infra.store import runs
from evofleet.infra.store.connection import RunStore
from evofleet.infra.store.view import Replaced, RunView
from evofleet.pipelines.errors import BadInput, RunFailed
from evofleet.pipelines.facts import Halted
from evofleet.pipelines.results import Result, Status

_POLL = 0.1
_REPORT_EVERY = 0.25
# Seconds to wait for open calls, so that their replies are kept and their cost is in the books.
_DRAIN_AT_END, _DRAIN_AT_INTERRUPT = 2, 5


class Session:
    def __init__(self, plan: Plan, progress: Callable[[Status], object] | None = None) -> None:
        self._plan, self._progress = plan, progress
        self.reading: Reading | None = None  # it outlives a failure or an interruption

    async def run(self) -> Result:
        async with open_site(self._plan.redis, self._plan) as site:
            view = RunView(RunStore(site.store, self._plan.name))
            remarks = await launch(view.run, self._plan, alone=site.stack is not None)
            try:
                await view.refresh()
                self.reading = reading = Reading(view, remarks=remarks)
                halted = await self._follow(site, reading)
            except Replaced:
                raise
            except BaseException as error:
                await asyncio.shield(runs.halt(view.run, Halted(state="interrupted")))
                if isinstance(error, asyncio.CancelledError) and self.reading:
                    remarks.append(f"Stopping: open calls get {_DRAIN_AT_INTERRUPT} s to end.")
                    self._report(self.reading)
                await _drain(view, _DRAIN_AT_INTERRUPT)
                raise
            await _drain(view, _DRAIN_AT_END)
        self._report(reading)
        if halted.bad_input:
            raise BadInput(halted.error)
        if halted.state != "finished":
            raise RunFailed(self._plan.name, halted.error or "another command interrupted it")
        if result := reading.result():
            return result
        raise RunFailed(self._plan.name, f"no val row got a reply: {view.ledger.failures[0].error}")

    async def _follow(self, site: Site, reading: Reading) -> Halted:
        view, reported = reading.view, 0.0
        while not view.ledger.halted:
            if site.stack:
                site.stack.check()
            if time.monotonic() - reported >= _REPORT_EVERY:
                self._report(reading)
                reported = time.monotonic()
            await asyncio.sleep(_POLL)
            await view.refresh()
        return view.ledger.halted

    def _report(self, reading: Reading) -> None:
        if self._progress:
            self._progress(reading.status())


async def _drain(view: RunView, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    await view.refresh()
    while view.books.open_calls and time.monotonic() < deadline:
        await asyncio.sleep(_POLL / 2)
        await view.refresh()
