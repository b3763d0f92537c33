"""A run on a virtual clock, so that a benchmark can afford hundreds of them.

The planner, the four steps, the strategies and the world are the real ones. Redis, Celery and
HTTP are stood in for by dicts and waits that take no time. So it shows what the search does, and
nothing of the stack's overhead or durability.
"""

import asyncio
import selectors
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

from evofleet.client.build.plan import plan_run
from evofleet.infra.models.gateway import Answer
from evofleet.infra.store.call_accounting import Call, LeaseLost, OverBudget
from evofleet.infra.store.codec import pack
from evofleet.infra.store.reads import result_field
from evofleet.pipelines.reporting.build_result import result_of, status_of
from evofleet.pipelines.reporting.schemas.result import Result, Status
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import STEPS
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import Reply, UsageCounters
from evofleet.schedulers.planner import decide
from evofleet.testing import Request, World
from evofleet.testing.provider import simulate
from evofleet.workers.context import TaskContext
from evofleet.workers.process.task_runner import PERFORM
from evofleet.workers.user_code.allowlist import LocalAllowlist

_HOP = 0.01  # seconds from one step of a chain to the next


def run_virtually(world: World, options: dict) -> tuple[Result, Status]:
    with (
        patch("evofleet.workers.tasks.preflight.in_thread", _at_once),
        patch("evofleet.workers.user_code.call.in_thread", _at_once),
        asyncio.Runner(loop_factory=_VirtualLoop) as runner,
    ):
        return runner.run(_Run(world, plan_run(options)).steer())


async def _at_once(function):
    """The clock would run on while a thread worked."""
    return function()


class _VirtualLoop(asyncio.SelectorEventLoop):
    """Where it would wait for a timer, it sets the clock forward."""

    def __init__(self):
        self.now, loop = 0.0, self

        class Skipping(selectors.SelectSelector):
            def select(self, timeout=None):
                assert timeout is not None, "the run is stuck"
                loop.now += timeout
                return []

        super().__init__(Skipping())

    def time(self):
        return self.now


class _Run:
    """It plays the scheduler service, the store and the gateway."""

    def __init__(self, world, plan):
        self.world, self.plan, self.rng = world, plan, Random(plan.spec.search.random_seed)
        self.state, self.counts, self.cache = RunState(), Counter(), {}
        self.hashes, self.said = defaultdict(dict), set()
        self.changed, self.slots = asyncio.Event(), asyncio.Semaphore(plan.spec.limits.concurrency)
        self.routes = self
        self.store = SimpleNamespace(redis=self)
        self.hashes["rows"] = {row.id: pack(row) for row in plan.rows}
        self.log(plan.started)
        for seed in plan.seeds:
            self.log(log_entries.Entered(entry=seed))

    async def steer(self):
        tasks = []
        while not self.state.lifecycle.halted:
            if decision := decide(self.state, self.usage):
                self.log(decision)
                if isinstance(decision, log_entries.Admitted):
                    tasks.append(asyncio.create_task(self.chain(decision.job)))
            else:
                self.changed.clear()
                await self.changed.wait()
        ending = ("virtual", self.state.lifecycle.halted.state, self.state, self.usage)
        reports = result_of(*ending), status_of(*ending)
        await asyncio.gather(*tasks)
        return reports

    async def chain(self, job):
        for step in STEPS[STEPS.index(job.first_step) :]:
            await asyncio.sleep(_HOP)
            if job.id not in self.state.jobs.open:
                return
            lease = _Lease(self, self.state.jobs.open[job.id])
            with suppress(LeaseLost):
                if await PERFORM[step](
                    TaskContext(lease, lease, self, LocalAllowlist(self.plan.code.objects))
                ):
                    continue
            return

    @property
    def usage(self):
        return UsageCounters(seconds=asyncio.get_running_loop().time(), **self.counts)

    def log(self, entry):
        if isinstance(entry, log_entries.Entered):
            self.hashes["entries"][entry.entry.id] = pack(entry.entry)
        self.state.apply(entry)
        self.changed.set()

    def key(self, name):
        return name

    async def hmget(self, key, fields):
        return [self.hashes[key].get(field) for field in fields]

    async def zrevrange(self, key, start, stop):
        archive, island = self.state.archive, int(key.partition(":")[2])
        local = [candidate for candidate in archive.candidates if island in candidate.islands]
        local.sort(key=lambda candidate: -archive.quality(candidate))
        return [candidate.id.encode() for candidate in local[start : stop + 1]]

    async def of(self, model):
        return SimpleNamespace(keyless=False, transport="direct")

    async def ask(self, request, route, lease):
        key, kind, limit = request.cache_key(""), request.kind, self.plan.spec.limits.max_evals
        if key in self.cache:
            return Answer(self.cache[key], None)
        async with self.slots:
            if not lease.held:
                raise LeaseLost
            if (
                kind == "eval"
                and limit
                and self.counts["evals"] >= limit - lease.job.holdback.evals
            ):
                raise OverBudget("max_evals", Call(kind))
            body = {"model": request.model.name, "messages": request.messages}
            response = simulate(self.world, Request(body | request.model.params, {}), self.rng)
            self.counts.update([f"{kind}s", f"open_{kind}s"])
            await asyncio.sleep(response.seconds)
        tokens = (len(str(request.messages)) + len(response.text)) // 4
        self.counts.update({f"open_{kind}s": -1, "tokens": tokens})
        self.cache[key] = Reply(text=response.text, tokens=tokens)
        return Answer(self.cache[key], response.seconds)


@dataclass
class _Lease:
    """What the store's scripts do, for a run in which nothing dies."""

    run: _Run
    job: object

    spec = property(lambda self: self.run.plan.spec)
    candidate = property(lambda self: self.job.candidate)
    held = property(lambda self: self.job.id in self.run.state.jobs.open)

    def log(self, entry):
        if self.held:
            self.run.log(entry)

    async def advance(self, step):
        if step is None:
            self.log(log_entries.Closed(job=self.job.id))
        return self.held

    async def enter(self, children, bill):
        self.log(bill)
        for child in children:
            if isinstance(child, log_entries.Refused):
                self.log(child)
            elif child.id in self.run.state.population.by_id:
                self.log(
                    log_entries.Refused(job=self.job.id, reason="duplicate", detail="tried before")
                )
            else:
                self.log(log_entries.Entered(entry=child, job=self.job.id))
        has_child = self.held and self.run.state.jobs.open[self.job.id].candidate
        return await self.advance("evaluate_shard" if has_child else None)

    async def record(self, scored, trace, *, hit):
        field, hashes = result_field(scored.candidate, scored.row), self.run.hashes
        if field not in hashes["scores"]:
            hashes["scores"][field], hashes["traces"][field] = pack(scored.outcome), pack(trace)
            self.run.log(scored)

    async def judge(self, decided, quality, islands):
        candidate = self.run.state.population.by_id[decided.candidate]
        if candidate.rung == decided.rung and candidate.status in ("queued", "measuring"):
            self.log(decided)

    async def migrate(self, move):
        self.log(move)

    async def starve(self, limit):
        self.log(log_entries.BudgetExhausted(job=self.job.id, limit=limit))

    async def probed(self, *, takes_temperature):
        self.log(log_entries.Probed(takes_temperature=takes_temperature))

    async def warn(self, topic, text):
        if topic not in self.run.said:
            self.run.said.add(topic)
            self.log(log_entries.Warned(text=text))
