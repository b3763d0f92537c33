"""Scoring given candidates on given rows, outside the cache: a run without a search."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from evofleet.client.data.rows import Row
from evofleet.client.launch import launch
from evofleet.client.models import judge_model
from evofleet.client.plan import Plan, fresh_name, plan_of
from evofleet.client.reading import read
from evofleet.client.sites import open_site
from evofleet.client.task import Task
from evofleet.infra.store import runs
from evofleet.infra.store.connection import RunStore
from evofleet.infra.store.view import RunView
from evofleet.pipelines.candidates import Candidate, Entry
from evofleet.pipelines.errors import BadInput, EvofleetError, StackError
from evofleet.pipelines.facts import Halted, Started
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.spec import Limits, Sizes


def plan_measuring(
    task: Task, candidates: Sequence[Candidate], rows: list[Row], limits: Limits
) -> Plan:
    spec = task.spec(
        reflection_model=None,
        judge_model=judge_model(task.settings, None, task.code) if task.settings.rubric else None,
        sizes=Sizes(train=0, test=0, screen=0, rungs=(len(rows),)),
        limits=limits,
        measuring=True,
    )
    seeds = {c.id: Entry(id=c.id, candidate=c, island=0, screen=()) for c in candidates}
    examples = replace(task.data, splits={"val": rows}).examples()
    return plan_of(task, fresh_name("measuring"), Started(spec=spec), [*seeds.values()], examples)


@asynccontextmanager
async def measured(
    plan: Plan, progress: Callable[[Ledger], object] | None = None
) -> AsyncIterator[RunView]:
    """The finished run, which is deleted afterwards."""
    async with open_site(plan.redis, plan) as site:
        run = RunStore(site.store, plan.name)
        await launch(run, plan, alone=site.stack is not None)
        try:
            reading = await read(site, view := RunView(run))
            async for _ in reading.changes():
                if holdup := next(reading.holdups(), None):
                    raise StackError(holdup)
                if progress:
                    progress(view.ledger)
            if (halted := view.ledger.halted) and halted.state != "finished":
                kind = BadInput if halted.bad_input else EvofleetError
                raise kind(halted.error or f"it was {halted.state}")
            yield view
        finally:
            await asyncio.shield(_remove(run))
    if site.stack:
        site.stack.home.run_log(plan.name).unlink(missing_ok=True)


async def _remove(run: RunStore) -> None:
    await runs.halt(run, Halted(state="cancelled"))
    if known := await runs.head(run):
        await runs.delete(run, known, abandoned=True)
