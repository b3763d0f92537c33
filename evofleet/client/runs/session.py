"""Runs one `optimize` call: starts the run, follows it to its end, and stops it if interrupted."""

import asyncio
import time
from collections.abc import Callable, Sequence

from evofleet.client.build.plan import Plan
from evofleet.client.runs.backend import open_backend
from evofleet.client.runs.launch import launch
from evofleet.client.runs.reader import RunReader, once_each, read
from evofleet.infra.store.log_reader import Replaced, RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting.schemas.events import Event
from evofleet.pipelines.reporting.schemas.result import Result, Status
from evofleet.pipelines.state.log_entries import Halted

Listener = Callable[[Event], object]
_REPORT_EVERY = 0.25
_DRAIN_AT_INTERRUPT = 5  # seconds


class Session:
    """Ties a run to the command that started it, and reports the run's progress and events."""

    def __init__(
        self,
        plan: Plan,
        progress: Callable[[Status], object] | None = None,
        on_event: Listener | Sequence[Listener] = (),
    ) -> None:
        self._plan, self._progress = plan, progress
        self._listeners = [on_event] if callable(on_event) else list(on_event)
        self.reader: RunReader | None = None  # it outlives a failure or an interruption

    async def run(self) -> Result:
        async with open_backend(self._plan.redis, self._plan) as backend:
            listener = once_each(self._tell) if self._listeners else None
            view = RunView(RunStore(backend.store, self._plan.name), listener)
            is_new = await view.run.head() is None
            remarks = await launch(view.run, self._plan, alone=backend.stack is not None)
            try:
                self.reader = reader = await read(backend, view)
                reader.remarks = remarks
                await self._follow(reader)
            except Replaced:
                raise
            except BaseException as error:
                await asyncio.shield(view.run.halt(Halted(state="interrupted")))
                await view.refresh()  # a second interruption reports this usage
                if isinstance(error, asyncio.CancelledError) and self.reader:
                    remarks.append(f"Stopping: open calls get {_DRAIN_AT_INTERRUPT} s to end.")
                    self._report(self.reader)
                await view.await_open_calls(_DRAIN_AT_INTERRUPT)
                raise
            halted = view.state.lifecycle.halted
            is_gone = is_new and halted and halted.bad_input and await _delete_if_unused(view)
        if is_gone and backend.stack:
            backend.stack.home.run_log(self._plan.name).unlink(missing_ok=True)
        self._report(reader)
        if halted and halted.bad_input:
            raise BadInput(halted.error)
        return reader.final_result()

    async def _follow(self, reader: RunReader) -> None:
        reported = 0.0
        async for _ in reader.changes():
            if time.monotonic() - reported >= _REPORT_EVERY:
                self._report(reader)
                reported = time.monotonic()

    def _tell(self, event: Event) -> None:
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:
                self._listeners = []  # it stops the run, and must not fail again as that happens
                raise

    def _report(self, reader: RunReader) -> None:
        if self._progress:
            self._progress(reader.status())


async def _delete_if_unused(view: RunView) -> bool:
    """Delete a run that a worker refused, unless it has scored or may have spent anything."""
    head = await view.run.head()
    await view.refresh()  # which raises if that is another run's head
    used = view.usage
    # Trials are the preflight's own calls of functions, and count only by their tokens and cost.
    calls = used.evals + used.reflections + used.judgements + used.turns
    if head is None or head.has_scores or calls or used.tokens or used.cost or used.held_cost:
        return False
    return await view.run.delete(head, abandoned=False)
