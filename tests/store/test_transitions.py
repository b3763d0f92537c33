"""Each write, on Redis and in memory: repeated, raced, and made by a writer that is out of date."""

import asyncio
from dataclasses import replace

import msgpack
import pytest

from evofleet import BadInput
from evofleet.client.build.plan import plan_run
from evofleet.client.runs.launch import launch
from evofleet.infra.store import parked_chains, reads
from evofleet.infra.store.call_accounting import LeaseLost, Meter, OverBudget
from evofleet.infra.store.calls import Call, Reply
from evofleet.infra.store.codec import FORMAT, NewerFormat
from evofleet.infra.store.log_reader import Replaced
from evofleet.infra.store.protocols import Overdue, PossiblePoisonJob
from evofleet.infra.store.scheduler_writes import Ownership, OwnershipLost
from evofleet.infra.store.wait_queues import WaitQueues
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.state import log_entries
from evofleet.pipelines.state.jobs import Proposal, ReservedBudget
from tests.store.benches import LIMITS, OPTIONS, on_both_stores, on_redis
from tests.unit.builders import entry


@on_both_stores
async def test_a_repeated_admission_opens_one_job(bench):
    await bench.owner.apply(bench.admitted, await bench.view())
    assert (await bench.view()).state.jobs.admitted_rows["seed"] == 1


@on_both_stores
async def test_some_candidates_are_all_of_a_small_run(bench):
    (seed,) = (await bench.view()).state.population.seeds
    assert await bench.run.some_candidates(5) == [seed.record]


@on_both_stores
async def test_a_doubled_early_or_late_message_claims_nothing(bench):
    assert await Lease.claim(bench.run, 1, "evaluate_shard") is None
    assert await Lease.claim(bench.run, 1, "promote") is None
    assert await bench.lease.advance("promote")
    assert not await bench.lease.advance("promote")
    assert await Lease.claim(bench.run, 1, "evaluate_shard") is None
    assert await Lease.claim(bench.run, 1, "promote")


@on_both_stores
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


@on_both_stores
async def test_a_lost_message_is_sent_again_and_is_no_stall(bench):
    await bench.lease.advance("promote")
    await bench.expire_lease()
    assert await bench.owner.keep() == [Overdue(1, "promote", stalls=0, resends=1)]
    assert await bench.owner.keep() == []


@on_both_stores
async def test_the_first_result_and_the_first_verdict_win(bench):
    await bench.record(1)
    await bench.record(0)
    for verdict in ("promoted", "pruned"):
        await bench.lease.decide(
            log_entries.Decided(candidate=bench.seed, rung=0, verdict=verdict), 0, [0]
        )
    seed = (await bench.view()).state.population.by_id[bench.seed]
    assert (seed.total, seed.scored, seed.status) == (1, 1, "queued")


@on_both_stores
async def test_only_a_later_retry_replaces_a_result_and_only_after_an_outage(bench):
    outage, refusal = Outcome(fault="provider"), Outcome(fault="provider", refused=True)
    first, second = Outcome(score=0, retry=1), Outcome(score=1, retry=2)
    arrivals = {
        "val:0": (outage, Outcome(score=1), first, second),
        "val:1": (outage, Outcome(fault="provider", retry=1), first, second, second),
        "val:2": (refusal, first),
    }
    for row, outcomes in arrivals.items():
        for outcome in outcomes:
            scored = log_entries.Scored(candidate=bench.seed, row=row, outcome=outcome)
            await bench.lease.record(scored, Trace(), hit=False)
    seed = (await bench.view()).state.population.by_id[bench.seed]
    stored = await reads.outcomes(bench.run, bench.seed, list(arrivals))
    assert stored == seed.outcomes == {"val:0": first, "val:1": second, "val:2": refusal}
    assert (seed.total, seed.scored, seed.failed, seed.unanswered) == (1, 2, 0, {"val:2"})


@on_redis
async def test_a_promoted_candidate_is_listed_in_its_islands_queue(bench):
    for verdict in ("promoted", "pruned"):
        await bench.decide(verdict)
    queue = await bench.run.store.redis.zrange(bench.run.key("queue:0"), 0, -1)
    assert queue == [bench.seed.encode()]


@on_both_stores
async def test_a_run_has_one_owner(bench):
    rival = Ownership(bench.run)
    with pytest.raises(OwnershipLost):
        await rival.keep()
    await bench.expire_ownership()
    await rival.keep()
    with pytest.raises(OwnershipLost):
        await bench.owner.apply(bench.admitted, await bench.view())
    await bench.owner.apply(log_entries.Halted(state="finished"), await bench.view())
    assert (await bench.view()).state.lifecycle.halted is None


@on_both_stores
async def test_racing_calls_stop_at_the_budget(bench):
    racers = [Meter(bench.lease, WaitQueues()).reserve(Call("eval")) for _ in range(40)]
    answers = await asyncio.gather(*racers, return_exceptions=True)
    assert answers.count(None) == (await bench.view()).usage.evals == 10


@on_both_stores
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


@on_both_stores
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


@on_both_stores
async def test_a_replaced_run_takes_no_result_of_the_old_one(bench):
    old, again = await bench.view(), bench.plan.started.model_copy(update={"notes": ("again",)})
    await bench.run.halt(log_entries.Halted(state="interrupted"))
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


@on_both_stores
async def test_a_live_run_on_a_fleet_is_followed_and_never_replaced(bench):
    assert "under way" in (await launch(bench.run, bench.plan, alone=False))[0]
    with pytest.raises(BadInput, match="differs in the prompt"):
        await launch(bench.run, plan_run(OPTIONS | {"prompt": "Other."}), alone=False)
    assert await bench.meter.renew()


@on_both_stores
async def test_a_run_on_the_fixed_ladder_keeps_its_gate_and_refuses_the_sequential_one(bench):
    await bench.open(bench.run, gate="parent")
    await bench.record(1)
    with pytest.raises(BadInput, match="differs in the gate"):
        await launch(bench.run, plan_run(OPTIONS | LIMITS | {"gate": "sequential"}), alone=True)
    await launch(bench.run, plan_run(OPTIONS | LIMITS), alone=True)
    state = (await bench.view()).state
    assert state.spec.ladder.gate == "parent"
    assert 'began with gate set to "parent"' in state.lifecycle.notes[-1]


@on_both_stores
async def test_abandoned_calls_free_their_slots_and_stay_counted(bench):
    await bench.meter.reserve(Call("eval", "key"))
    await bench.meter.abandon()
    usage = (await bench.view()).usage
    assert (usage.evals, usage.open_calls) == (1, 0)
    assert not await bench.is_in_flight("key")


@on_redis
async def test_a_job_in_a_newer_format_is_left_for_another_worker(bench):
    await bench.lease.advance("promote")
    await bench.run.store.redis.hset(bench.run.key("jobs"), "1", msgpack.packb([FORMAT + 1, {}]))
    with pytest.raises(NewerFormat):
        await Lease.claim(bench.run, 1, "promote")
    assert "left work for a newer one" in (await bench.view()).state.lifecycle.warnings[0]
    await bench.expire_lease()
    assert await bench.owner.keep() == [Overdue(1, "promote", stalls=0, resends=1)]


@on_redis
async def test_values_carry_their_format_and_a_newer_one_is_refused(bench):
    redis = bench.run.store.redis
    version, spec = msgpack.unpackb(await redis.hget(bench.run.key("meta"), "spec"))
    assert (version, spec["limits"]["max_evals"]) == (2, 10)  # the default gate came in format 2
    await redis.xadd(bench.run.key("log"), {"fact": msgpack.packb([FORMAT + 1, {}])})
    with pytest.raises(NewerFormat, match="upgrade evofleet"):
        await bench.view()


@on_both_stores
async def test_a_job_that_stalled_twice_runs_only_as_the_one_possible_poison_job(bench):
    for stalls in (1, 2):
        await bench.expire_lease()
        assert await bench.owner.keep() == [Overdue(1, "evaluate_shard", stalls, resends=1)]
        if stalls == 1:
            assert await Lease.claim(bench.run, 1, "evaluate_shard")
    with pytest.raises(PossiblePoisonJob):
        await Lease.claim(bench.run, 1, "evaluate_shard")
    cleared = await Lease.claim(bench.run, 1, "evaluate_shard", alone=True)
    await cleared.advance("promote")
    assert await Lease.claim(bench.run, 1, "promote")


@on_both_stores
async def test_open_calls_are_awaited_through_a_pause_and_a_resume_but_not_a_cancel(bench):
    await bench.run.halt(log_entries.Halted(state="paused"))
    assert await bench.meter.renew()
    await bench.run.resume(await bench.run.head(), bench.plan.started)
    assert await bench.meter.renew()
    await bench.run.halt(log_entries.Halted(state="cancelled"))
    assert not await bench.meter.renew()


@on_redis
async def test_a_parked_chain_falls_due_at_the_end_and_goes_on_once(bench):
    store, kept = bench.run.store, parked_chains.Waiter(ticket="kept", signature="{}")
    for waiter in (kept, parked_chains.Waiter(ticket="revoked", signature="{}")):
        await parked_chains.park(bench.run, waiter)
    await parked_chains.done(store, "revoked")
    await bench.run.halt(log_entries.Halted(state="paused"))
    assert await parked_chains.due(store) == []
    await bench.run.halt(log_entries.Halted(state="cancelled"))
    assert await parked_chains.due(store) == [kept]
    assert [await parked_chains.take(store, "kept") for _ in range(2)] == [True, False]
    await parked_chains.done(store, "kept")
    assert await store.redis.keys(store.key("*waiters*")) == []


@on_both_stores
async def test_a_limit_that_is_raised_during_test_reopens_the_search(bench):
    await bench.owner.apply(
        log_entries.Selected(candidate=bench.seed, reason="max_evals"), await bench.view()
    )
    for max_evals, reopened in ((10, False), (20, True)):
        started = plan_run(OPTIONS | {"max_evals": max_evals}).started
        await bench.run.resume(await bench.run.head(), started)
        assert ((await bench.view()).state.lifecycle.selected is None) is reopened


@on_both_stores
async def test_after_an_outage_a_holder_gets_time_to_be_heard(bench):
    await bench.expire_lease()
    await bench.have_outage()
    assert await bench.owner.keep() == []
    assert await bench.meter.renew()


@on_redis
async def test_a_reader_starts_again_where_a_failover_took_the_end_of_the_log(bench):
    view = await bench.view()
    await bench.run.store.redis.xdel(bench.run.key("log"), view.position)
    await bench.record(1)
    await view.refresh()
    assert (view.state.jobs.open, view.state.evaluations.successes) == ({}, 1)


@on_both_stores
async def test_late_writes_bring_no_key_of_a_deleted_run_back(bench):
    call = Call("eval", "key")
    await bench.meter.reserve(call)
    await bench.run.halt(log_entries.Halted(state="cancelled"))
    assert await bench.run.delete(await bench.run.head(), abandoned=False)
    await bench.meter.renew()
    await bench.meter.answered(call, Reply(text="late"))
    await bench.record(1)
    await bench.lease.warn("late", "late")
    await bench.lease.fail("late")
    await bench.lease.release()
    assert await bench.leftovers() == []


@on_both_stores
async def test_open_calls_widen_with_each_reply_and_a_dearer_one_raises_all_holds(bench):
    first, *others, late = (Call("eval", ceiling=0.01) for _ in range(6))
    await bench.meter.reserve(first)
    waiting = [await bench.start(bench.meter.reserve(call)) for call in (*others, late)]
    assert (await bench.view()).usage.open_evals == 1
    await bench.meter.answered(first, Reply(text="", cost=0.01))
    await asyncio.gather(*waiting[:4])
    await bench.meter.failed(others[0], maybe_billed=True)
    await waiting[4]
    await bench.meter.answered(others[1], Reply(text="", cost=0.09))
    usage = (await bench.view()).usage
    assert (usage.cost, usage.open_evals, usage.held_cost) == (0.1, 3, pytest.approx(4 * 0.11))
    blocked = await bench.start(bench.meter.reserve(Call("eval", ceiling=0.01)))
    assert not blocked.done()
    await bench.meter.answered(others[2], Reply(text="", cost=None))
    await blocked
    assert (await bench.view()).usage.cost == pytest.approx(0.21)


@on_both_stores
async def test_a_call_holds_its_ceiling_and_is_charged_its_reply(bench):
    first, second = Call("reflection", "a", ceiling=0.6), Call("eval", "b", ceiling=0.6)
    await bench.meter.reserve(first)
    waiting = await bench.start(bench.meter.reserve(second))
    assert (waiting.done(), (await bench.view()).usage.held_cost) == (False, 0.6)
    await bench.meter.answered(first, Reply(text="a", tokens=7, cost=0.4), seconds=2)
    assert await waiting is None
    await bench.meter.answered(second, Reply(text="b", tokens=1, cost=0.5), seconds=1)
    usage = (await bench.view()).usage
    assert (usage.reflection_cost, usage.eval_cost, usage.held_cost) == (0.4, 0.5, 0)
    assert (usage.tokens, usage.reflection_tokens, usage.call_millis) == (8, 7, 3000)
    with pytest.raises(OverBudget, match="max_cost"):
        await bench.meter.reserve(Call("eval", ceiling=0.11))
    assert await bench.meter.reserve(Call("eval", ceiling=0.1)) is None


@on_both_stores
async def test_a_job_leaves_the_reserved_budget(bench):
    lease = await bench.second_job(holdback=ReservedBudget(evals=9, cost=0.5))
    meter = Meter(lease, WaitQueues())
    with pytest.raises(OverBudget, match="max_cost"):
        await meter.reserve(Call("eval", ceiling=0.51))
    await meter.reserve(Call("eval"))
    with pytest.raises(OverBudget, match="max_evals"):
        await meter.reserve(Call("eval"))
    assert await bench.meter.reserve(Call("eval", ceiling=0.51)) is None


@on_both_stores
async def test_a_call_beyond_the_concurrency_waits_for_a_slot(bench):
    calls = [Call("judgement") for _ in range(LIMITS["concurrency"])]
    for call in calls:
        await bench.meter.reserve(call)
    waiting = await bench.start(bench.meter.reserve(Call("eval")))
    assert (waiting.done(), (await bench.view()).usage.open_calls) == (False, len(calls))
    await bench.meter.answered(calls[0])
    assert await waiting is None


@on_both_stores
async def test_an_empty_reply_is_not_cached_and_an_unknown_cost_is_counted(bench):
    await bench.meter.reserve(call := Call("eval", "key"))
    await bench.meter.answered(call, Reply(text=" "))
    assert await bench.meter.reserve(Call("eval", "key")) is None
    assert (await bench.view()).usage.unpriced == 1


@on_both_stores
async def test_a_child_enters_once_and_a_job_without_a_new_one_is_closed(bench):
    child = entry("child", parents=(bench.seed,))
    proposal = Proposal(
        strategy="reflection", parents=(bench.seed,), traces=(), failures=0, spares=(), history=()
    )
    for job, is_new in ((2, True), (3, False)):
        lease = await bench.second_job(id=job, purpose="search", candidate=None, proposal=proposal)
        assert await lease.enter([child], log_entries.Billed(job=job)) is is_new
        assert not await lease.enter([entry("late")], log_entries.Billed(job=job))
    assert (await Lease.claim(bench.run, 2, "evaluate_shard")).candidate == child.id
    view = await bench.view()
    assert list(view.state.population.by_id) == [bench.seed, child.id]
    assert (list(view.state.jobs.open), view.usage.waiting) == ([1, 2], 0)


@on_both_stores
async def test_only_a_forced_promotion_reopens_a_pruned_rung(bench):
    verdicts = ("pruned", "promoted", "forced", "forced")
    assert [await bench.decide(verdict) for verdict in verdicts] == [True, False, True, False]


@on_both_stores
async def test_an_elite_migrates_once(bench):
    for row in bench.plan.rows:
        await bench.record(1, row.id)
    await bench.decide("archived")
    for _ in range(2):
        await bench.lease.migrate(log_entries.Migrated(candidate=bench.seed, source=0, target=1))
    assert await bench.run.elites(1, 5) == [bench.seed]
    assert len((await bench.view()).timeline.migrations) == 1


@on_both_stores
async def test_a_problem_keeps_its_ten_best_results(bench):
    for position, score in enumerate((*range(12), 5)):
        row = f"train:{position}"
        scored = log_entries.Scored(candidate=bench.seed, row=row, outcome=Outcome(score=score))
        await bench.run.record(bench.lease.birth, scored, Trace(), hit=False, problem="all")
    best = await reads.best_results(bench.run, "all")
    assert [score for score, _ in best] == [11, 10, 9, 8, 7, 6, 5, 5, 4, 3]


@on_both_stores
async def test_a_dead_lettered_job_is_given_to_no_worker_until_it_is_retried(bench):
    dead = log_entries.DeadLettered(job=1, step="evaluate_shard", error="it kills")
    for _ in range(2):
        await bench.owner.dead_letter(dead)
    assert await Lease.claim(bench.run, 1, "evaluate_shard") is None
    assert [await bench.run.retry() for _ in range(2)] == [1, 0]
    assert await bench.owner.keep() == [Overdue(1, "evaluate_shard", stalls=0, resends=1)]
    assert await Lease.claim(bench.run, 1, "evaluate_shard")


@on_both_stores
async def test_the_selection_ends_the_calls_of_the_search(bench):
    selected = log_entries.Selected(candidate=bench.seed, reason="max_evals")
    await bench.owner.apply(selected, await bench.view())
    with pytest.raises(LeaseLost):
        await bench.meter.reserve(Call("eval"))
    assert not await bench.meter.renew()


@on_both_stores
async def test_only_a_wait_to_call_models_uses_up_a_runs_share_of_the_workers(bench):
    await bench.lease.release()
    assert (await bench.view()).usage.waiting == 1
    await (await Lease.claim(bench.run, 1, "evaluate_shard")).advance("promote")
    assert (await bench.view()).usage.waiting == 0
