"""The script that settles, records and reserves: its batches, its cost, and a full Redis."""

import asyncio
from functools import partial

import pytest
from redis import ResponseError

from evofleet.infra.redis_url import Address
from evofleet.infra.store import limiter
from evofleet.infra.store.call_accounting import Meter, OverBudget
from evofleet.infra.store.calls import Allowance, Call, Lane, Reply
from evofleet.infra.store.connection import Store
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.wait_queues import WaitQueues
from evofleet.pipelines.reporting.schemas.fleet import ModelLimit
from tests.store.benches import RedisBench, on_both_stores, on_redis

LANE = Lane("openai/task", "")
REPLY = Reply(text="42", tokens=5, cost=0.001)
UNLIMITED = Allowance(None, None, None, priority=1)


def model_call(number):
    return Call("eval", f"key {number}", ceiling=0.002, lane=LANE)


def on_its_own_redis(test):
    """Run a test on a Redis that no other uses, so that it may be counted or filled."""

    def run(services):
        async def body(url):
            async with Store.open(Address(url)) as store:
                bench = await RedisBench().open(RunStore(store, "run"), max_evals=1000)
                await test(bench, store.redis)

        asyncio.run(body(services.redis()))

    return run


async def evaluate(bench, number):
    await bench.meter.reserve(call := model_call(number))
    await bench.meter.answered(call, REPLY)
    await bench.record(1, f"train:{number}")


async def commands_of(redis, work):
    before = (await redis.info("stats"))["total_commands_processed"]
    await work
    return (await redis.info("stats"))["total_commands_processed"] - before - 1


@on_its_own_redis
async def test_evaluations_that_are_due_together_share_their_commands(bench, redis):
    await evaluate(bench, 0)  # it loads the script and makes the lane
    assert await commands_of(redis, evaluate(bench, 1)) <= 42
    together = asyncio.gather(*map(partial(evaluate, bench), range(2, 602)))
    assert await commands_of(redis, together) <= 6 * 600
    usage = (await bench.view()).usage
    assert (usage.evals, usage.tokens, usage.held_cost, usage.unsettled) == (602, 3010, 0, 0)
    assert (usage.cost, (await limiter.lanes(bench.run.store))[0].calls) == (0.602, 602)


@on_its_own_redis
async def test_a_full_redis_keeps_a_reply_and_starts_no_call_of_the_same_batch(bench, redis):
    await bench.meter.reserve(paid := model_call(0))
    await redis.config_set("maxmemory", 1)
    asked = bench.run.reserve(bench.lease.holder, model_call(1), UNLIMITED, more_wait=False)
    settled, *refused = await asyncio.gather(
        bench.meter.answered(paid, REPLY), asked, bench.record(1), return_exceptions=True
    )
    await redis.config_set("maxmemory", 0)
    assert settled is None
    assert all(isinstance(each, ResponseError) and "maxmemory" in str(each) for each in refused)
    view = await bench.view()
    assert (view.usage.evals, view.usage.cost, view.state.evaluations.count) == (1, 0.001, 0)
    assert await bench.run.cached(paid.cache_key) == REPLY


@on_redis
async def test_a_batch_that_is_sent_twice_counts_once(bench):
    await bench.meter.reserve(first := model_call(0))
    send = bench.run.store.auto_pipeline._send

    async def twice(commands):
        await send(commands)
        return await send(commands)

    bench.run.store.auto_pipeline._send = twice
    asked = bench.run.reserve(bench.lease.holder, model_call(1), UNLIMITED, more_wait=False)
    _, _, got = await asyncio.gather(bench.meter.answered(first, REPLY), bench.record(1), asked)
    view = await bench.view()
    assert (got.answer, view.usage.evals, view.usage.open_calls) == ("granted", 2, 1)
    assert (view.usage.cost, view.usage.held_cost, view.state.evaluations.count) == (
        0.001,
        0.002,
        1,
    )


@on_both_stores
async def test_calls_of_one_batch_share_a_reply_and_stop_at_max_cost(bench):
    async def pay(cache_key):
        call = Call("judgement", cache_key, ceiling=0.3)
        if not (reply := await bench.meter.reserve(call)):
            await bench.meter.answered(call, reply := Reply(text=cache_key, cost=0.3))
        return reply.text

    answers = await asyncio.gather(*map(pay, "aabcd"), return_exceptions=True)
    assert (answers[:4], type(answers[4])) == ([*"aabc"], OverBudget)
    assert (await bench.view()).usage.cost == pytest.approx(0.9)


@on_redis
async def test_waiting_calls_get_the_freed_slots_in_order_past_one_that_is_cancelled(bench):
    await limiter.set_limit(bench.run.store, ModelLimit(model=LANE.model, calls=1))
    calls = [model_call(number) for number in range(4)]
    await bench.meter.reserve(calls[0])
    waiting = [await bench.start(bench.meter.reserve(call)) for call in calls[1:]]
    waiting[0].cancel()
    await bench.meter.answered(calls[0], REPLY)
    await waiting[1]
    assert (waiting[2].done(), (await bench.view()).usage.open_calls) == (False, 1)
    await bench.meter.answered(calls[2], REPLY)
    await waiting[2]


@on_redis
async def test_a_slot_that_another_process_frees_is_found(bench):
    await limiter.set_limit(bench.run.store, ModelLimit(model=LANE.model, calls=1))
    await bench.meter.reserve(first := model_call(0))
    waiting = await bench.start(Meter(bench.lease, WaitQueues()).reserve(model_call(1)))
    assert not waiting.done()
    await bench.meter.answered(first, REPLY)
    assert await waiting is None


@on_both_stores
async def test_only_a_job_that_waits_for_another_reply_lets_its_writes_wait(bench):
    first, last = model_call(0), model_call(1)
    for call in (first, last):
        await bench.meter.reserve(call)
    await bench.meter.answered(first, REPLY, seconds=0.5)
    assert bench.meter.slack > 0
    await bench.meter.answered(last, REPLY, seconds=0.5)
    assert bench.meter.slack == 0
