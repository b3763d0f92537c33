"""A run with one claimed job, on either store, and the ways to make time pass for it."""

import asyncio
from math import inf
from uuid import uuid4

import pytest

from evofleet.client.build.plan import plan_run
from evofleet.client.runs.launch import launch
from evofleet.infra.redis_url import Address
from evofleet.infra.store.call_accounting import Meter
from evofleet.infra.store.connection import Store
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.memory import MemoryStore
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.scheduler_writes import Ownership
from evofleet.infra.store.wait_queues import WaitQueues
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job
from tests.virtual_clock import run_on_virtual_clock

ROWS = [{"input": f"row {n}", "answer": str(n)} for n in range(4)]
OPTIONS = {"prompt": "Seed.", "train": ROWS, "task_model": "openai/task", "name": "run"}
LIMITS = {"max_evals": 10, "max_cost": 1, "concurrency": 50}


class Bench:
    async def open(self, run, **limits):
        self.plan = plan_run(OPTIONS | LIMITS | limits)
        self.run, self.seed = run, self.plan.seeds[0].id
        await launch(self.run, self.plan, alone=True)
        self.owner = Ownership(self.run)
        await self.owner.keep()
        job = Job(id=1, purpose="seed", island=0, round=0, rows=("train:0",), candidate=self.seed)
        self.admitted = log_entries.Admitted(job=job)
        self.lease = await self.claimed(job)
        self.meter = Meter(self.lease, WaitQueues())
        return self

    async def claimed(self, job):
        await self.owner.apply(log_entries.Admitted(job=job), await self.view())
        return await Lease.claim(self.run, job.id, job.first_step)

    async def second_job(self, **fields):
        return await self.claimed(self.admitted.job.model_copy(update={"id": 2} | fields))

    async def view(self):
        view = RunView(self.run)
        await view.refresh()
        return view

    async def start(self, coroutine):
        """Return the coroutine's task, once it has had time for a few trips to the store."""
        task = asyncio.create_task(coroutine)
        for _ in range(3):
            await asyncio.sleep(0)
            await self.view()
        return task

    async def record(self, score, row="train:0"):
        outcome = Outcome(score=score)
        scored = log_entries.Scored(candidate=self.seed, row=row, outcome=outcome)
        await self.lease.record(scored, Trace(), hit=False)

    async def decide(self, verdict):
        decided = log_entries.Decided(candidate=self.seed, rung=0, verdict=verdict)
        return await self.lease.decide(decided, 0, [0])


class RedisBench(Bench):
    async def expire_lease(self):
        await self.run.store.redis.zadd(self.run.key("leases"), {"1": 0})

    async def expire_ownership(self):
        await self.run.store.redis.delete(self.run.key("owner"))

    async def have_outage(self):
        await self.run.store.redis.hset(self.run.key("meta"), "scheduled", 0)

    async def is_in_flight(self, cache_key):
        return await self.run.store.redis.exists(self.run.store.key(f"flight:{cache_key}"))

    async def leftovers(self):
        store = self.run.store
        return [
            k for k in await store.redis.keys(store.key("*")) if k != store.key("wake").encode()
        ]


class MemoryBench(Bench):
    async def expire_lease(self):
        self.run.contents.jobs[1].due = -inf

    async def expire_ownership(self):
        self.run.owned_until = -inf

    async def have_outage(self):
        self.run.scheduled = -inf

    async def is_in_flight(self, cache_key):
        return cache_key in self.run.store.flights

    async def leftovers(self):
        store, parts = self.run.store, vars(self.run.contents).values()
        return [*filter(None, [await self.run.head(), store.cache, store.flights, *parts])]


def on_redis(test):
    """Run a test on a real Redis, under a prefix that no scheduler watches."""

    def run(redis_url):
        async def body():
            async with Store.open(Address(redis_url, prefix=f"bench:{uuid4().hex}:")) as store:
                await test(await RedisBench().open(RunStore(store, "run")))

        asyncio.run(body())

    return run


def on_both_stores(test):
    """Run a test on Redis, and on the memory store, which needs no service."""

    async def in_memory():
        async with asyncio.timeout(60):  # virtual seconds, so a test that hangs fails at once
            await test(await MemoryBench().open(MemoryStore(slots=16).run("run")))

    @pytest.mark.parametrize("store", ["memory", pytest.param("redis", marks=pytest.mark.service)])
    def run(store, request):
        if store == "memory":
            run_on_virtual_clock(in_memory())
        else:
            on_redis(test)(request.getfixturevalue("redis_url"))

    return run
