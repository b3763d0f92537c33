"""Runs on a virtual clock, so that a benchmark can afford thousands of them.

The planner, the task runner, the four tasks, the meter and the gateway are the real ones, on the
memory store. Messages and the user's code take no time, and the models are a function. So a run
shows what the search does, and nothing of the stack's overhead or durability.
"""

import asyncio
import gc
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isawaitable
from typing import NamedTuple, get_args
from unittest.mock import patch

from evofleet.client.build.plan import Plan, plan_run
from evofleet.client.runs.launch import launch
from evofleet.infra import durations
from evofleet.infra.models.gateway import Gateway
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.routing import Routes
from evofleet.infra.store.calls import Reply
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.memory import MemoryStore
from evofleet.infra.store.scheduler_writes import Ownership
from evofleet.pipelines.config.spec import Model, Role
from evofleet.pipelines.reporting.build_result import result_of, status_of
from evofleet.pipelines.reporting.schemas.result import Result, Status
from evofleet.pipelines.state.jobs import STEPS, Job
from evofleet.pipelines.state.log_entries import Admitted
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.limits.concurrency import is_crowded
from evofleet.schedulers.planner import decide
from evofleet.workers.process.task_runner import TaskRunner
from evofleet.workers.user_code.allowlist import LocalAllowlist
from tests.virtual_clock import run_on_virtual_clock

_NAME = "virtual"
_PAUSE = 0.02  # seconds between the planner's looks at new results, as in the scheduler service
_Watch = Callable[[RunState], object]


class Simulated(NamedTuple):
    """A simulated model's answer to one request. A plain tuple will do."""

    text: str
    input_tokens: int
    output_tokens: int
    seconds: float
    cost: float | None = None  # by default, the tokens at the run's `task_price` and so on


@dataclass(frozen=True)
class VirtualRun:
    """A run as it stood when it halted."""

    result: Result | None  # None where it ended before the seed had a score
    status: Status
    state: RunState
    timeline: Timeline
    usage: UsageCounters


def run_with_models(
    options: dict,
    answer: Callable[[Request], tuple],
    slots: int,
    pause: float = _PAUSE,
    watch: _Watch = lambda state: None,
) -> VirtualRun:
    """Run `optimize(**options)` with `answer` as every model, at a provider with `slots` slots.

    `answer` returns a `Simulated`, or is a coroutine function that stands for a whole transport.
    A run with `max_cost` needs its models' prices among the options, for the calls' ceilings.
    It is deterministic where `answer` is. A longer `pause` asks the planner less often, which
    saves CPU and delays each decision by up to that long. `watch` sees the run state before each
    of the planner's looks.
    """
    plan = plan_run(options)
    gc.disable()  # nearly all that a run allocates lives until its end
    try:
        return run_on_virtual_clock(_run(plan, answer, slots, pause, watch))
    finally:
        gc.enable()


class _SimulatedRoutes(Routes):
    def __init__(self, answer: Callable[[Request], tuple]) -> None:
        super().__init__()
        self._answer = answer

    async def _find(self, model: Model) -> Route:
        return Route("direct", model.name, "", has_key=True, send=self._send)

    async def _send(self, request: Request) -> Reply:
        if isawaitable(answer := self._answer(request)):
            return await answer
        text, read, written, seconds, cost = Simulated(*answer)
        await asyncio.sleep(seconds)
        if cost is None and request.model.price:
            cost = request.model.price.of(read, written)
        return Reply(text=text, tokens=read + written, cost=cost)


async def _run(
    plan: Plan, answer: Callable[[Request], tuple], slots: int, pause: float, watch: _Watch
) -> VirtualRun:
    store, gateway = MemoryStore(slots), Gateway(_SimulatedRoutes(answer), jitter_seed=0)
    runner = TaskRunner(store.run, gateway, LocalAllowlist(plan.code.objects), get_args(Role))
    await launch(store.run(_NAME), plan, alone=True)
    view = RunView(store.run(_NAME))
    with (
        patch("time.monotonic", asyncio.get_running_loop().time),  # which times the calls
        # The clock would run on while a thread worked.
        patch("evofleet.infra.event_loop.start_thread", lambda target: target()),
    ):
        async with asyncio.TaskGroup() as chains:
            await _schedule(view, lambda job: chains.create_task(_chain(runner, job)), pause, watch)
    ending = (_NAME, view.state.lifecycle.halted.state, view.state, view.usage)
    return VirtualRun(result_of(*ending), status_of(*ending), view.state, view.timeline, view.usage)


async def _schedule(
    view: RunView, send: Callable[[Job], object], pause: float, watch: _Watch
) -> None:
    """Apply the planner's decisions until the run halts. No message is lost, so none is resent."""
    owner = Ownership(view.run)
    while True:
        await view.refresh()
        if view.state.lifecycle.halted:
            return
        overdue = await owner.keep()
        assert not overdue, overdue
        watch(view.state)
        if decision := decide(view.state, view.usage):
            await owner.apply(decision, view)
            if isinstance(decision, Admitted):
                send(decision.job)
                await asyncio.sleep(0)  # a worker claims it at once
        elif is_crowded(view.state.spec, view.usage):
            await view.wait(durations.RENEWAL, or_a_claim=True)
        else:
            await asyncio.sleep(pause)
            await view.wait(durations.RENEWAL)


async def _chain(runner: TaskRunner, job: Job) -> None:
    for step in STEPS[STEPS.index(job.first_step) :]:
        if not await runner.perform(step, _NAME, job.id):
            return
