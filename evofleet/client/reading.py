"""Runs as their users see them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from evofleet.client.settings import RUN_NAME
from evofleet.client.sites import Site, open_site
from evofleet.infra.store import runs
from evofleet.infra.store.connection import RunStore
from evofleet.infra.store.view import RunView
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.report import result_of, status_of
from evofleet.pipelines.results import Result, State, Status

_SILENCE = 45  # seconds; a worker's first start can take half of that


@dataclass(frozen=True)
class Reading:
    view: RunView
    abandoned: bool = False  # its command is gone, without having been able to say so
    remarks: list[str] = field(default_factory=list)

    @property
    def state(self) -> State:
        if halted := self.view.ledger.halted:
            return halted.state
        return "interrupted" if self.abandoned else "running"

    def status(self) -> Status:
        status = status_of(self.view.run.name, self.state, self.view.ledger, self.view.books)
        notes, warnings = [*self.remarks, *status.notes], [*status.warnings, *self._silences()]
        return status.model_copy(update={"notes": notes, "warnings": warnings})

    def result(self) -> Result | None:
        return result_of(self.view.run.name, self.state, self.view.ledger, self.view.books)

    def _silences(self) -> Iterator[str]:
        if self.state == "running" and self.view.unscheduled > _SILENCE:
            yield "No scheduler is steering this run. A fleet needs `evofleet scheduler`."
        elif self.state == "running" and self.view.unworked > _SILENCE:
            yield "No worker is serving this run: none is running, or they are stuck."


async def read_run(redis: str | None, name: str) -> Reading:
    if not RUN_NAME.fullmatch(name):
        raise BadInput(f"there is no run named {name!r}")
    async with open_site(redis) as site:
        return await _read(site, name)


async def list_runs(redis: str | None, limit: int) -> list[Status]:
    async with open_site(redis) as site:
        return [(await _read(site, name)).status() for name in await runs.newest(site.store, limit)]


async def _read(site: Site, name: str) -> Reading:
    abandoned = site.stack is not None and not site.stack.serves(name)
    view = RunView(RunStore(site.store, name))
    await view.refresh()
    return Reading(view, abandoned)
