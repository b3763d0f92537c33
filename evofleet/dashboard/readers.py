"""The dashboard's readers of runs. They are kept, so that only the new end of a log is read."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from redis import RedisError

from evofleet.client.options.settings import RUN_NAME
from evofleet.client.prompt_files import AsScored, as_scored
from evofleet.client.runs.backend import Backend
from evofleet.client.runs.reader import RunReader, stored_summary
from evofleet.dashboard.rendering import Page
from evofleet.infra.store.log_reader import Replaced, RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.summaries import Stored
from evofleet.pipelines.errors import BadInput, EvofleetError
from evofleet.pipelines.reporting.schemas.summary import Exportable

_MOST_RUNS = 60
_HEAD_START = 2.5  # seconds for a browser to fetch and draw the charts, before we get busy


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

    async def as_scored(self, candidate: Exportable) -> AsScored:
        key = (candidate, self.reader.view.state)  # a run that replaced it has other rows
        if self._shown is None or self._shown[0] != key:
            self._shown = key, await as_scored(self.reader.view.run, candidate)
        return self._shown[1]


class Readers:
    """The readers of the runs that were looked at last."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._followed: dict[str, Followed] = {}  # the last used comes last
        self._loading: dict[str, asyncio.Task[None]] = {}

    async def stored(self, name: str, *, detailed: bool) -> Stored | None:
        """Return a long run's stored summary, unless its log has been read.

        If its details are wanted, more will be asked of the run, so its log is read meanwhile.
        """
        if name in self._followed and name not in self._loading:
            return None
        run = RunStore(self.backend.store, name)
        stored = await stored_summary(self.backend, run, detailed=detailed)
        if stored and detailed and name not in self._loading:
            self._loading[name] = asyncio.create_task(self._load(name))
        return stored

    async def _load(self, name: str) -> None:
        try:
            await asyncio.sleep(_HEAD_START)
            with suppress(EvofleetError, RedisError):  # the next request reads on, and reports it
                async with self.of(name):
                    pass
        finally:
            del self._loading[name]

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
