"""The dashboard's readers of runs. They are kept, so that only the new end of a log is read."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from evofleet.client.options.settings import RUN_NAME
from evofleet.client.prompt_files import AsScored, as_scored
from evofleet.client.runs.backend import Backend
from evofleet.client.runs.reader import RunReader
from evofleet.dashboard.rendering import Page
from evofleet.infra.store.log_reader import Replaced, RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.state.candidate_state import CandidateState

_MOST_RUNS = 60


@dataclass
class Followed:
    """A run's reader, with the page and the candidate that were last shown, as polls repeat."""

    reader: RunReader
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _shown: tuple[object, AsScored] | None = None
    _page: tuple[object, Page] | None = None

    async def page(self, query: dict[str, str], build: Callable[[], Awaitable[Page]]) -> Page:
        """Return the run's page, which is built again only if anything that it shows changed."""
        reader, view = self.reader, self.reader.view
        key = (view.state, view.position, view.usage, reader.state, [*reader.holdups()], query)
        if self._page is None or self._page[0] != key:
            self._page = key, await build()
        return self._page[1]

    async def as_scored(self, candidate: CandidateState) -> AsScored:
        run, state = self.reader.view.run, self.reader.view.state
        key = (candidate, state.best, state.baseline, state.spec, state.lifecycle.takes_temperature)
        if self._shown is None or self._shown[0] != key:
            self._shown = key, await as_scored(run, state, candidate)
        return self._shown[1]


class Readers:
    """The readers of the runs that were looked at last."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._followed: dict[str, Followed] = {}  # the last used comes last

    @asynccontextmanager
    async def of(self, name: str) -> AsyncIterator[Followed]:
        """Yield a run, up to date and under its lock."""
        if not RUN_NAME.fullmatch(name):
            raise BadInput(f"there is no run named {name!r}")
        view = RunView(RunStore(self.backend.store, name))
        followed = self._followed.pop(name, None) or Followed(RunReader(self.backend, view))
        self._followed[name] = followed
        if len(self._followed) > _MOST_RUNS:
            del self._followed[next(iter(self._followed))]
        async with followed.lock:
            try:
                await followed.reader.refresh()
            except Replaced:
                followed.reader.view = view
                await followed.reader.refresh()
            yield followed
