"""Scores given candidates on given rows, without the cache, as a run that has no search."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from evofleet.client.build.models import judge_model
from evofleet.client.build.plan import Plan, fresh_name, plan_of
from evofleet.client.build.problem import Problem
from evofleet.client.data.rows import Row
from evofleet.client.runs.backend import open_backend
from evofleet.client.runs.launch import launch
from evofleet.client.runs.reader import read
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.spec import Limits, Sizes
from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.errors import BadInput, EvofleetError, StackError
from evofleet.pipelines.state.log_entries import Halted, Started
from evofleet.pipelines.state.run_state import RunState


def plan_score_only(
    problem: Problem, candidates: Sequence[Candidate], rows: list[Row], limits: Limits
) -> Plan:
    """Return the plan of a run that scores these candidates on these rows, and then ends."""
    examples = replace(problem.data, splits={"val": rows}).examples()
    settings = problem.settings
    has_judge = settings.rubric or (settings.evaluators and settings.task_model)
    spec = problem.spec(
        reflection_model=None,
        judge_model=judge_model(settings, None, problem.code) if has_judge else None,
        sizes=Sizes(train=0, test=0, screen=0, rungs=(len(rows),)),
        limits=limits,
        measuring=True,
    ).model_copy(update={"must_pass": tuple(row.id for row in examples if row.must_pass)})
    seeds = {c.id: CandidateRecord(id=c.id, candidate=c, island=0, screen=()) for c in candidates}
    return plan_of(
        problem, fresh_name("measuring"), Started(spec=spec), [*seeds.values()], examples
    )


@asynccontextmanager
async def run_score_only(
    plan: Plan, progress: Callable[[RunState], object] | None = None, *, may_fail: bool = False
) -> AsyncIterator[RunView]:
    """Run the plan to its end, yield a view of the finished run, and then delete the run.

    A run that fails raises its error, unless it `may_fail`.
    """
    async with open_backend(plan.redis, plan) as backend:
        run = RunStore(backend.store, plan.name)
        await launch(run, plan, alone=backend.stack is not None)
        try:
            reader = await read(backend, view := RunView(run))
            async for _ in reader.changes():
                if holdup := next(reader.holdups(), None):
                    raise StackError(holdup)
                if progress:
                    progress(view.state)
            halted = view.state.lifecycle.halted
            if halted and halted.state != "finished" and not (may_fail and halted.error):
                kind = BadInput if halted.bad_input else EvofleetError
                raise kind(halted.error or f"it was {halted.state}")
            yield view
        finally:
            await asyncio.shield(_remove(run))
    if backend.stack:
        backend.stack.home.run_log(plan.name).unlink(missing_ok=True)


async def _remove(run: RunStore) -> None:
    await run.halt(Halted(state="cancelled"))
    if known := await run.head():
        await run.delete(known, abandoned=True)
