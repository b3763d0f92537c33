"""Each script against a real Redis: repeated, raced, and run by a writer that is out of date."""

import asyncio
from dataclasses import replace
from uuid import uuid4

import msgpack
import pytest

from evofleet import BadInput
from evofleet.client.build.plan import plan_run
from evofleet.client.runs.launch import launch
from evofleet.infra.redis_url import Address
from evofleet.infra.store import parked_chains, runs
from evofleet.infra.store.call_accounting import Call, LeaseLost, Meter, OverBudget, Turnstiles
from evofleet.infra.store.codec import FORMAT, NewerFormat
from evofleet.infra.store.connection import RunStore, Store
from evofleet.infra.store.log_reader import Replaced, RunView
from evofleet.infra.store.scheduler_writes import Overdue, Ownership, OwnershipLost
from evofleet.infra.store.worker_writes import Lease, Suspect
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Job
from evofleet.pipelines.state.usage import Reply

ROWS = [{"input": f"row {n}", "answer": str(n)} for n in range(4)]
OPTIONS = {"prompt": "Seed.", "train": ROWS, "task_model": "openai/task", "name": "run"}


class Bench:
    """A run with one job admitted, under a prefix that no scheduler watches."""

    async def open(self, store):
        self.plan = plan_run(OPTIONS | {"max_evals": 10, "max_cost": 1, "concurrency": 50})
        self.run, self.seed = RunStore(store, "run"), self.plan.seeds[0].id
        await launch(self.run, self.plan, alone=True)
        self.owner = Ownership(self.run)
        await self.owner.keep()
        job = Job(id=1, purpose="seed", island=0, round=0, rows=("train:0",), candidate=self.seed)
        self.admitted = log_entries.Admitted(job=job)
        await self.owner.admit(self.admitted)
        self.lease = await Lease.claim(self.run, 1, "evaluate_shard")
        self.meter = Meter(self.lease, Turnstiles())
        return self

    async def view(self):
        view = RunView(self.run)
        await view.refresh()
        return view

    async def expire_lease(self):
        await self.run.store.redis.zadd(self.run.key("leases"), {"1": 0})

    async def record(self, score):
        scored = log_entries.Scored(
            candidate=self.seed, row="train:0", outcome=Outcome(score=score)
        )
        await self.lease.record(scored, Trace(), hit=False)


def on_a_bench(test):
    def run(redis_url):
        async def body():
            async with Store.open(Address(redis_url, prefix=f"bench:{uuid4().hex}:")) as store:
                await test(await Bench().open(store))

        asyncio.run(body())

    return run


@on_a_bench
async def test_a_repeated_admission_opens_one_job(bench):
    await bench.owner.admit(bench.admitted)
    assert (await bench.view()).state.jobs.admitted_rows["seed"] == 1


@on_a_bench
async def test_a_doubled_early_or_late_message_claims_nothing(bench):
    assert await Lease.claim(bench.run, 1, "evaluate_shard") is None
    assert await Lease.claim(bench.run, 1, "promote") is None
    assert await bench.lease.advance("promote")
    assert not await bench.lease.advance("promote")
    assert await Lease.claim(bench.run, 1, "evaluate_shard") is None
    assert await Lease.claim(bench.run, 1, "promote")


@on_a_bench
async def test_a_lapsed_holder_may_keep_a_result_and_do_nothing_else(bench):
    await bench.expire_lease()
    assert await bench.owner.keep() == [Overdue(1, "evaluate_shard", stalls=1, resends=1)]
    assert await Lease.claim(bench.run, 1, "evaluate_shard")
    with pytest.raises(LeaseLost):
        await bench.meter.reserve(Call("eval"))
    assert not await bench.lease.advance(None)
    await bench.lease.fail("too late")
    await bench.record(1)
    state = (await bench.view()).state
    assert (state.lifecycle.halted, state.evaluations.successes, list(state.jobs.open)) == (
        None,
        1,
        [1],
    )


@on_a_bench
async def test_a_lost_message_is_sent_again_and_is_no_stall(bench):
    await bench.lease.advance("promote")
    await bench.expire_lease()
    assert await bench.owner.keep() == [Overdue(1, "promote", stalls=0, resends=1)]
    assert await bench.owner.keep() == []


@on_a_bench
async def test_the_first_result_and_the_first_verdict_win(bench):
    await bench.record(1)
    await bench.record(0)
    for verdict in ("promoted", "pruned"):
        await bench.lease.judge(
            log_entries.Decided(candidate=bench.seed, rung=0, verdict=verdict), 0, [0]
        )
    seed = (await bench.view()).state.population.by_id[bench.seed]
    assert (seed.total, seed.scored, seed.status) == (1, 1, "queued")
    assert await bench.run.store.redis.zrange(bench.run.key("queue:0"), 0, -1) == [seed.id.encode()]


@on_a_bench
async def test_a_run_has_one_owner(bench):
    rival = Ownership(bench.run)
    with pytest.raises(OwnershipLost):
        await rival.keep()
    await bench.run.store.redis.delete(bench.run.key("owner"))
    await rival.keep()
    with pytest.raises(OwnershipLost):
        await bench.owner.admit(bench.admitted)
    await bench.owner.halt(log_entries.Halted(state="finished"))
    assert (await bench.view()).state.lifecycle.halted is None


@on_a_bench
async def test_racing_calls_stop_at_the_budget(bench):
    racers = [Meter(bench.lease, Turnstiles()).reserve(Call("eval")) for _ in range(40)]
    answers = await asyncio.gather(*racers, return_exceptions=True)
    assert answers.count(None) == (await bench.view()).usage.evals == 10


@on_a_bench
async def test_a_refused_call_is_refunded_and_a_lost_one_stays_counted(bench):
    for maybe_billed in (False, True):
        call = Call("eval", ceiling=0.6)
        for _ in range(2):
            await bench.meter.reserve(call)
        for _ in range(2):
            await bench.meter.failed(call, maybe_billed=maybe_billed)
    usage = (await bench.view()).usage
    assert (usage.evals, usage.held_cost, usage.unsettled, usage.open_calls) == (1, 0.6, 1, 0)
    with pytest.raises(OverBudget, match="max_cost"):
        await bench.meter.reserve(Call("eval", ceiling=0.6))


@on_a_bench
async def test_two_who_want_the_same_call_make_it_once(bench):
    first, reply = Call("eval", "key"), Reply(text="42", tokens=5, cost=0.25)
    await bench.meter.reserve(first)
    second = asyncio.create_task(bench.meter.reserve(Call("eval", "key")))
    await bench.view()
    for _ in range(2):
        await bench.meter.answered(first, reply)
    assert await second == reply
    usage = (await bench.view()).usage
    assert (usage.evals, usage.tokens, usage.cost) == (1, 5, 0.25)


@on_a_bench
async def test_a_replaced_run_takes_no_result_of_the_old_one(bench):
    old, again = await bench.view(), bench.plan.started.model_copy(update={"notes": ("again",)})
    await runs.halt(bench.run, log_entries.Halted(state="interrupted"))
    await launch(bench.run, replace(bench.plan, started=again), alone=True)
    await bench.record(1)
    state = (await bench.view()).state
    assert (state.lifecycle.notes, state.evaluations.successes, state.jobs.open) == (
        ("again",),
        0,
        {},
    )
    with pytest.raises(Replaced):
        await old.refresh()


@on_a_bench
async def test_a_live_run_on_a_fleet_is_followed_and_never_replaced(bench):
    assert "under way" in (await launch(bench.run, bench.plan, alone=False))[0]
    with pytest.raises(BadInput, match="differs in the prompt"):
        await launch(bench.run, plan_run(OPTIONS | {"prompt": "Other."}), alone=False)
    assert await bench.meter.renew()


@on_a_bench
async def test_abandoned_calls_free_their_slots_and_stay_counted(bench):
    await bench.meter.reserve(Call("eval", "key"))
    await bench.meter.abandon()
    usage = (await bench.view()).usage
    assert (usage.evals, usage.open_calls) == (1, 0)
    assert not await bench.run.store.redis.exists(bench.run.store.key("flight:key"))


@on_a_bench
async def test_a_job_in_a_newer_format_is_left_for_another_worker(bench):
    await bench.lease.advance("promote")
    await bench.run.store.redis.hset(bench.run.key("jobs"), "1", msgpack.packb([FORMAT + 1, {}]))
    with pytest.raises(NewerFormat):
        await Lease.claim(bench.run, 1, "promote")
    assert "left work for a newer one" in (await bench.view()).state.lifecycle.warnings[0]
    await bench.expire_lease()
    assert await bench.owner.keep() == [Overdue(1, "promote", stalls=0, resends=1)]


@on_a_bench
async def test_values_carry_their_format_and_a_newer_one_is_refused(bench):
    redis = bench.run.store.redis
    version, spec = msgpack.unpackb(await redis.hget(bench.run.key("meta"), "spec"))
    assert (version, spec["limits"]["max_evals"]) == (1, 10)
    await redis.xadd(bench.run.key("log"), {"fact": msgpack.packb([FORMAT + 1, {}])})
    with pytest.raises(NewerFormat, match="upgrade evofleet"):
        await bench.view()


@on_a_bench
async def test_a_job_that_stalled_twice_runs_only_as_the_one_suspect(bench):
    for stalls in (1, 2):
        await bench.expire_lease()
        assert await bench.owner.keep() == [Overdue(1, "evaluate_shard", stalls, resends=1)]
        if stalls == 1:
            assert await Lease.claim(bench.run, 1, "evaluate_shard")
    with pytest.raises(Suspect):
        await Lease.claim(bench.run, 1, "evaluate_shard")
    cleared = await Lease.claim(bench.run, 1, "evaluate_shard", alone=True)
    await cleared.advance("promote")
    assert await Lease.claim(bench.run, 1, "promote")


@on_a_bench
async def test_open_calls_are_awaited_through_a_pause_and_a_resume_but_not_a_cancel(bench):
    await runs.halt(bench.run, log_entries.Halted(state="paused"))
    assert await bench.meter.renew()
    await runs.resume(bench.run, await runs.head(bench.run), bench.plan.started)
    assert await bench.meter.renew()
    await runs.halt(bench.run, log_entries.Halted(state="cancelled"))
    assert not await bench.meter.renew()


@on_a_bench
async def test_a_parked_chain_falls_due_at_the_end_and_goes_on_once(bench):
    store, kept = bench.run.store, parked_chains.Waiter(ticket="kept", signature="{}")
    for waiter in (kept, parked_chains.Waiter(ticket="revoked", signature="{}")):
        await parked_chains.park(bench.run, waiter)
    await parked_chains.done(store, "revoked")
    await runs.halt(bench.run, log_entries.Halted(state="paused"))
    assert await parked_chains.due(store) == []
    await runs.halt(bench.run, log_entries.Halted(state="cancelled"))
    assert await parked_chains.due(store) == [kept]
    assert [await parked_chains.take(store, "kept") for _ in range(2)] == [True, False]
    await parked_chains.done(store, "kept")
    assert await store.redis.keys(store.key("*waiters*")) == []


@on_a_bench
async def test_a_limit_that_is_raised_during_test_reopens_the_search(bench):
    await bench.owner.select(log_entries.Selected(candidate=bench.seed, reason="max_evals"), b"1")
    for max_evals, reopened in ((10, False), (20, True)):
        started = plan_run(OPTIONS | {"max_evals": max_evals}).started
        await runs.resume(bench.run, await runs.head(bench.run), started)
        assert ((await bench.view()).state.lifecycle.selected is None) is reopened


@on_a_bench
async def test_after_an_outage_a_holder_gets_time_to_be_heard(bench):
    await bench.expire_lease()
    await bench.run.store.redis.hset(bench.run.key("meta"), "scheduled", 0)
    assert await bench.owner.keep() == []
    assert await bench.meter.renew()


@on_a_bench
async def test_a_reader_starts_again_where_a_failover_took_the_end_of_the_log(bench):
    view = await bench.view()
    await bench.run.store.redis.xdel(bench.run.key("log"), view.position)
    await bench.record(1)
    await view.refresh()
    assert (view.state.jobs.open, view.state.evaluations.successes) == ({}, 1)


@on_a_bench
async def test_late_writes_bring_no_key_of_a_deleted_run_back(bench):
    call = Call("eval", "key")
    await bench.meter.reserve(call)
    await runs.halt(bench.run, log_entries.Halted(state="cancelled"))
    assert await runs.delete(bench.run, await runs.head(bench.run), abandoned=False)
    await bench.meter.renew()
    await bench.meter.answered(call, Reply(text="late"))
    await bench.record(1)
    await bench.lease.warn("late", "late")
    await bench.lease.fail("late")
    await bench.lease.release()
    store = bench.run.store
    assert await store.redis.keys(store.key("*")) == [store.key("wake").encode()]
