"""Whole runs of the real planner and tasks on the memory store, with priced models."""

from random import Random

import pytest

from benchmarks.virtual import run_with_models

ROWS = [{"input": f"row {n}", "answer": "yes"} for n in range(30)]
OPTIONS = {
    "prompt": "Seed.",
    "train": ROWS[:15],
    "val": ROWS[15:],
    "task_model": "openai/task",
    "reflection_model": "openai/reflection",
    "task_price": (1, 2),
    "reflection_price": (1, 2),
    "patience": 99,
    "low_epochs": 99,
}
CALL_COST = (100 * 1 + 200 * 2) / 1e6


def run(**limits):
    rng, calls = Random(0), []

    def answer(request):
        calls.append(request.kind)
        if request.kind == "reflection":
            return f"<prompt>Rule {len(calls)}.</prompt>", 100, 200, 30
        return rng.choice(["yes", "no"]), 100, 200, rng.uniform(1, 3)

    return run_with_models(OPTIONS | limits, answer, slots=8), calls


def test_a_priced_run_is_charged_what_its_calls_cost_and_stays_in_budget():
    ended, calls = run(max_cost=0.1)
    assert ended.result.stop_reason == "max_cost"
    assert len(ended.state.population.by_id) > 1
    assert ended.usage.evals + ended.usage.reflections == len(calls)
    assert ended.usage.cost + ended.usage.held_cost <= 0.1
    assert ended.usage.cost == pytest.approx(CALL_COST * (len(calls) - ended.usage.unsettled))


def test_a_timed_run_keeps_virtual_time_and_is_the_same_each_time():
    (first, calls), (second, again) = run(max_seconds=100), run(max_seconds=100)
    assert first.result.stop_reason == "max_seconds"
    assert 30 < first.usage.seconds <= 101
    assert first.usage.call_millis <= 1000 * 8 * first.usage.seconds
    assert (first.result, first.timeline, calls) == (second.result, second.timeline, again)
