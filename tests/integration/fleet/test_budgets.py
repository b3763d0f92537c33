import asyncio
from dataclasses import replace

import pytest

import evofleet
from evofleet.testing import Response
from tests.support import HARD, IN_TURN, NOISE, knows, reflecting, wait_for

PRICED = {
    "task_price": (1000, 2000),
    "reflection_price": (1000, 2000),
    "task_params": {"max_tokens": 8},
    "reflection_params": {"max_tokens": 200},
}


def test_a_call_budget_holds_across_islands_slots_and_retries(run, serve):
    provider = serve(replace(HARD, task_seconds=0.05), faults=0.05)
    result = run(provider, max_evals=200, islands=4, concurrency=64, test=provider.world.test)
    assert 140 < result.spend.evals == provider.stats.task <= 200
    assert provider.stats.faults > 0
    assert (result.stop_reason, result.best.val.n, result.best.test.n) == ("max_evals", 24, 10)


def test_a_budget_that_ends_mid_rung_has_reserved_enough_for_the_leader(run, serve):
    result = run(serve(replace(HARD, topics=8)), max_evals=101)
    assert result.best.val.score > result.seed.val.score
    assert result.best.val.n == 24
    assert run.state.evaluations.successes == result.spend.evals + result.spend.cache_hits


def test_concurrency_is_a_ceiling_that_includes_reflection(run, serve):
    provider = serve(replace(NOISE, task_seconds=0.1, reflection_seconds=0.3))
    run(provider, concurrency=3, max_rounds=1, parents=2)
    assert provider.stats.peak_concurrency == 3


def test_a_cost_budget_holds_and_the_cost_is_the_providers(run, serve):
    provider = serve(HARD)
    result = run(provider, max_cost=16, **PRICED)
    billed = (provider.stats.input_tokens + 2 * provider.stats.output_tokens) / 1000
    assert 8 < billed <= 16
    assert result.spend.cost == pytest.approx(billed)
    assert (result.stop_reason, result.best.val.n) == ("max_cost", 24)


def test_a_listed_model_needs_no_price(run, serve):
    provider = serve(script=lambda request: Response("No."))
    models = {"task_model": "openai/gpt-4.1-mini", "reflection_model": "openai/gpt-4.1-mini"}
    result = run(provider, max_cost=1, max_rounds=1, **models)
    billed = (0.4 * provider.stats.input_tokens + 1.6 * provider.stats.output_tokens) / 1e6
    assert result.spend.cost == pytest.approx(billed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_evals": 41}, "cannot pay for the seed and one child"),
        (
            {"max_cost": 0.5, **PRICED},
            "the seed and one child need room for .* worst-case .*--reflection-param max_tokens",
        ),
        ({"max_cost": 5}, "litellm lists none for openai/"),
    ],
)
def test_a_budget_that_cannot_work_is_refused_before_any_call(run, serve, options, message):
    provider = serve()
    with pytest.raises(evofleet.BadInput, match=message):
        run(provider, **options)
    assert provider.stats.first_request is None


def test_a_time_limit_ends_a_run_whose_reflections_hang(run, serve):
    provider = serve(NOISE, script=reflecting(Response("late", seconds=600)))
    handle = run.submit(provider)
    wait_for(lambda: provider.stats.reflection and handle.result_so_far())
    handle.resume(max_seconds=handle.status().spend.seconds + 3)
    result = handle.result()
    assert (result.stop_reason, result.best.val.n) == ("max_seconds", 12)
    assert result.spend.unanswered == provider.stats.reflection > 0


def test_a_run_of_duplicates_ends(run, serve):
    provider = serve(NOISE, script=reflecting("<prompt>Same.</prompt>"))
    assert run(provider, prompt="Same.", epoch=1, patience=2, **IN_TURN).stop_reason == "converged"
    assert provider.stats.reflection < 20


def test_a_converged_run_goes_on_with_a_better_reflection_model(run, serve):
    provider = serve(script=reflecting("No."))
    stuck = run(provider, epoch=1, patience=2)
    provider.script = None
    better = run(
        provider, epoch=1, patience=2, name=stuck.run, reflection_model="openai/reflection2"
    )
    assert better.best.val.score > stuck.best.val.score


def test_cancelling_while_calls_hang_returns(run, serve):
    provider = serve(script=lambda request: Response("late", seconds=600))

    async def cancel():
        task = asyncio.create_task(evofleet.aoptimize(**run.options(provider)))
        await asyncio.to_thread(wait_for, lambda: provider.stats.task == 8)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert run.state.lifecycle.halted.state == "interrupted"
    assert provider.stats.task == 8


def test_a_finished_run_is_returned_as_it_is_or_goes_on_with_a_larger_budget(run, serve):
    provider = serve(HARD)
    first = run(provider, max_evals=90)
    assert run(provider, max_evals=90, name=first.run) == first
    further = run(provider, max_evals=170, name=first.run)
    assert 90 < further.spend.evals == provider.stats.task <= 170
    assert provider.stats.repeats == 0
    with pytest.raises(evofleet.BadInput, match="differs in the metric, the val rows"):
        run(provider, name=first.run, metric="contains", val=provider.world.test)


def test_a_reply_that_the_lowered_limit_cuts_off_is_asked_for_again_and_never_scored(run, serve):
    provider, limits = serve(replace(HARD, val=40)), []
    long_row = provider.world.val[0]

    def script(request):
        if request.is_reflection:
            return None
        limits.append(limit := request.body["max_tokens"])
        if request.texts[-1] == long_row["input"] and limit < 4096:
            return Response("Let me", finish_reason="length")
        return Response(f"### {knows(provider)[request.texts[-1]]}")

    provider.script = script
    result = run(provider, max_cost=1, task_price=(1, 2), reflection_price=(1, 2), concurrency=2)
    assert (result.seed.val.score, result.stop_reason) == (1, "perfect")
    assert limits[limits.index(512) :].count(4096) >= 1
    assert result.spend.evals == provider.stats.task > run.state.evaluations.count
