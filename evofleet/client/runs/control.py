"""Submits, pauses, resumes, cancels, retries and deletes runs."""

from collections.abc import Mapping
from typing import Literal

from evofleet.client.build.plan import Plan
from evofleet.client.build.scoring import check_target
from evofleet.client.options.settings import validated
from evofleet.client.runs.backend import Backend, open_backend
from evofleet.client.runs.launch import launch
from evofleet.client.runs.reader import RunReader, open_run, read, read_run
from evofleet.infra.models.options import with_ceilings
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.protocols import Head
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.reporting.schemas.result import Status
from evofleet.pipelines.state.log_entries import Halted, Started


async def submit(plan: Plan) -> Status:
    """Create a run on a fleet, and return its status without waiting for it."""
    if plan.redis is None:
        raise BadOption(
            "redis",
            "is required, or EVOFLEET_REDIS_URL: a submitted run needs a fleet that stays up. "
            "`optimize` runs without one",
        )
    async with open_backend(plan.redis, plan) as backend:
        run = RunStore(backend.store, plan.name)
        remarks = await launch(run, plan, alone=False, attended=False)
        reader = await read(backend, RunView(run))
        reader.remarks = remarks
        return reader.status()


async def halt(redis: str | None, name: str, state: Literal["paused", "cancelled"]) -> Status:
    async with open_run(redis, name) as (backend, run):
        await run.halt(Halted(state=state))
        reader = await read(backend, RunView(run))
    if reader.state != state:
        raise BadInput(f"the run {name!r} cannot be {state}: it is {reader.state}")
    return reader.status()


async def resume(redis: str | None, name: str, limits: Mapping[str, object]) -> Status:
    """Resume a run. A limit that is None stays as it is, and one that is 0 is removed."""
    changes = {option: value for option, value in limits.items() if value is not None}
    async with open_run(redis, name) as (backend, run):
        known, reader = await _head(run), await read(backend, RunView(run))
        _check_served(backend, name)
        started = _restarted(reader, changes)
        if started.spec == known.spec and known.state == "finished":
            raise BadInput(f"the run {name!r} has finished. Give it a higher limit to go on")
        if started.spec != known.spec or known.state != "running":
            await run.resume(known, started)
        await reader.refresh()
        return reader.status()


async def retry(redis: str | None, name: str) -> Status:
    """Requeue a run's dead-lettered jobs, and resume it if they had made it fail."""
    async with open_run(redis, name) as (backend, run):
        known = await _head(run)
        _check_served(backend, name)
        if not await run.retry():
            raise BadInput(f"the run {name!r} has no dead-lettered jobs")
    if known.state == "failed":
        return await resume(redis, name, {})
    return (await read_run(redis, name)).status()


async def delete(redis: str | None, name: str) -> None:
    async with open_run(redis, name) as (backend, run):
        known, stack = await _head(run), backend.stack
        if stack and stack.serves(name):
            raise BadInput(f"a command is running {name!r}. Stop that, or cancel the run, first")
        if not await run.delete(known, abandoned=stack is not None):
            raise BadInput(f"the run {name!r} is running. Cancel it first")
        if stack:
            await stack.forget(name)


async def _head(run: RunStore) -> Head:
    if known := await run.head():
        return known
    raise BadInput(f"there is no run named {run.name!r}")


def _check_served(backend: Backend, name: str) -> None:
    """Raise `BadInput` if the run is in local mode and no command is running it."""
    if backend.stack and not backend.stack.serves(name):
        raise BadInput(
            f"no command is running {name!r}, and without a fleet nothing else can. "
            f"Run its `evofleet optimize` again, with --name {name}"
        )


def _restarted(reader: RunReader, changes: Mapping[str, object]) -> Started:
    """Check the new limits, and return the log entry that resumes the run with them."""
    state, usage = reader.view.state, reader.view.usage
    for option in changes.keys() - Limits.model_fields.keys():
        raise BadOption(option, f"is not one of {', '.join(Limits.model_fields)}")
    wanted = dict(state.spec.limits) | {option: new or None for option, new in changes.items()}
    limits = validated(Limits, wanted)
    if changes.get("max_cost") and usage.unpriced:
        raise BadOption("max_cost", "cannot be kept, as the run has made calls without a price")
    spent = {"max_evals": usage.evals, "max_cost": usage.cost, "max_seconds": usage.seconds}
    for option, used in spent.items():
        if changes.get(option) and getattr(limits, option) < used:
            raise BadOption(option, f"counts the whole run, which has used {used:,g} already")
    check_target(state.spec.scoring, limits.target)
    return Started(
        spec=with_ceilings(state.spec.model_copy(update={"limits": limits})),
        notes=tuple(
            note for note in state.lifecycle.notes if not any(name in note for name in changes)
        ),
        hard=state.lifecycle.hard_rows,
    )
