"""No script gets more than a bounded share of what a user gives."""

import asyncio

import pytest
from redis import ResponseError

from evofleet.infra.store import reads
from evofleet.infra.store.connection import BATCH_BYTES, bytes_in
from evofleet.infra.store.run_store import RunStore
from evofleet.infra.store.staging import Staging
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.state.log_entries import Scored
from tests.store.benches import on_redis

LARGE = "x" * 200_000


def watched(store, before=None):
    """The list that each script's command will be added to. `before` is awaited with it."""
    sent, send = [], store.auto_pipeline._send

    async def watch(commands):
        sent.extend(commands)
        if before:
            await before(commands)
        return await send(commands)

    store.auto_pipeline._send = watch
    return sent


def rows_like(row, count, text=""):
    return [row.model_copy(update={"id": f"train:{n}", "input": text}) for n in range(count)]


async def create(bench, rows, seeds=None):
    run, plan = RunStore(bench.run.store, "new"), bench.plan
    return await run.create(plan.started, plan.identity, seeds or plan.seeds, rows)


async def expiries(store):
    return [await store.redis.ttl(key) for key in await store.redis.keys(store.key("{new}:*"))]


@on_redis
async def test_many_rows_large_rows_and_large_seeds_are_written_in_pieces(bench):
    store, (seed,) = bench.run.store, bench.plan.seeds
    rows = rows_like(bench.plan.rows[0], 3000)
    rows[:20] = rows_like(rows[0], 20, LARGE)
    large = seed.candidate.with_text(LARGE)
    seeds = [seed.model_copy(update={"id": str(n), "candidate": large}) for n in range(20)]
    sent = watched(store)
    assert await create(bench, rows, seeds)
    assert max(map(bytes_in, sent)) < 1.3 * BATCH_BYTES
    assert max(map(len, sent)) < 2100
    bench.run = RunStore(store, "new")
    assert await reads.examples(bench.run, [row.id for row in rows]) == rows
    assert [each.id for each in (await bench.view()).state.population.seeds] == [
        each.id for each in seeds
    ]
    assert set(await expiries(store)) == {-1}


@on_redis
async def test_a_client_that_dies_before_any_script_leaves_no_run_and_only_keys_that_expire(bench):
    store, left = bench.run.store, []

    async def look(_):
        assert await RunStore(store, "new").head() is None
        left.extend(await expiries(store))

    watched(store, look)
    assert await create(bench, rows_like(bench.plan.rows[0], 1500))
    assert 0 < min(left) <= max(left) <= 60


@on_redis
async def test_a_piece_that_is_sent_twice_is_written_once(bench):
    store = bench.run.store
    watched(store, store._send)
    assert await create(bench, bench.plan.rows)
    assert await store.redis.xlen(store.key("{new}:log")) == 2


@on_redis
async def test_a_run_is_not_made_from_pieces_of_which_some_are_gone(bench):
    store = bench.run.store
    for lost in ("rows", "log", "pieces"):

        async def evict(_, lost=lost):
            for key in await store.redis.keys(store.key(f"{{new}}:staged:*:{lost}")):
                await store.redis.delete(key)

        store.auto_pipeline._send = store._send
        watched(store, evict)
        with pytest.raises(ResponseError, match="nothing was stored"):
            await create(bench, rows_like(bench.plan.rows[0], 1500))
        assert await expiries(store) == []


@on_redis
async def test_a_piece_that_fails_halfway_leaves_no_key(bench):
    store = bench.run.store
    with pytest.raises(ResponseError):
        async with Staging(store, store.key("{new}:")) as staging:
            await staging.write("log", [("2-0", b"a"), ("1-0", b"b")])
    assert await expiries(store) == []


@on_redis
async def test_a_client_that_comes_second_leaves_no_key(bench):
    assert await create(bench, bench.plan.rows)
    assert not await create(bench, bench.plan.rows)
    assert set(await expiries(bench.run.store)) == {-1}


@on_redis
async def test_large_traces_are_recorded_a_few_at_a_time(bench):
    sent, rows = watched(bench.run.store), [f"train:{n}" for n in range(30)]
    results = [Scored(candidate=bench.seed, row=row, outcome=Outcome(score=1)) for row in rows]
    await asyncio.gather(*(bench.lease.record(r, Trace(output=LARGE), hit=False) for r in results))
    assert max(map(bytes_in, sent)) < 1.3 * BATCH_BYTES
    assert len(await reads.traces(bench.run, bench.seed, rows)) == 30


@on_redis
async def test_settings_too_large_to_hand_out_with_every_task_are_refused(bench):
    plan = bench.plan
    spec = plan.spec.model_copy(update={"classes": (LARGE,) * 25})
    started = plan.started.model_copy(update={"spec": spec})
    with pytest.raises(BadInput, match="larger than 4 MB"):
        await RunStore(bench.run.store, "new").create(started, plan.identity, plan.seeds, plan.rows)
    with pytest.raises(BadInput, match="larger than 4 MB"):
        await bench.run.resume(await bench.run.head(), started)


@on_redis
async def test_a_log_of_large_entries_is_read_a_few_at_a_time(bench):
    for topic in range(40):
        await bench.lease.warn(str(topic), LARGE)
    page = await bench.run.read_log(b"0-0")
    assert (len(list(page.entries)), page.is_last) == (16, False)
    assert (await bench.view()).state.lifecycle.warnings.count(LARGE) == 40
