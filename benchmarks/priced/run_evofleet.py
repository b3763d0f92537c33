"""A run of evofleet on a priced problem, on the virtual clock."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.priced.problems import Finish, Problem
from benchmarks.virtual import run_with_models
from evofleet.schedulers.constants import TUNING

_TUNING = "tuning."


def options_of(problem: Problem) -> dict:
    """Return the options that state the problem. All others keep their defaults."""
    terms, world = problem.terms, problem.world
    task, reflection = problem.models.rates["task"], problem.models.rates["reflection"]
    return {
        "prompt": problem.seed_prompt,
        "train": world.train,
        "val": world.val,
        "metric": problem.metric,
        "task_model": "openai/task",
        "task_price": (task.price_in, task.price_out),
        "reflection_model": "openai/reflection",
        "reflection_price": (reflection.price_in, reflection.price_out),
        "api_base": "http://127.0.0.1/v1",
        "max_cost": terms.dollars,
        "max_seconds": terms.seconds,
        "target": problem.target,
        "concurrency": problem.slots,
        "random_seed": problem.case.seed,
    }


def run(problem: Problem, settings: dict) -> Finish:
    """Run evofleet with `settings`: options, and fields of `TUNING` as `tuning.NAME`."""
    tuning = {k.removeprefix(_TUNING): v for k, v in settings.items() if k.startswith(_TUNING)}
    options = options_of(problem) | {k: v for k, v in settings.items() if not k.startswith(_TUNING)}
    models, curve, leader = problem.models, [], None

    def answer(request):
        model = request.model
        return models.call(model.name, request.messages, model.params.get("temperature"))

    def watch(state):
        nonlocal leader
        if (best := state.best) is not leader and best:
            leader, content = best, best.content
            turns = [turn["content"] for turn in content.turns()]
            gain = problem.gain(content.text, turns, content.temperature)
            curve.append((asyncio.get_running_loop().time(), models.dollars, gain))

    with _tuned(tuning):
        ended = run_with_models(options, answer, problem.slots, watch=watch)
    if ended.result is None or ended.result.error:
        raise RuntimeError(f"{problem.case} has no result: {ended.status.error or ended.status}")
    return finish_of(problem, ended.result, ended.result.spend.seconds, curve)


def finish_of(problem: Problem, result, seconds: float, curve: list) -> Finish:
    """Return the true figures of evofleet's result."""
    best, gain = result.compressed or result.best, result.gain
    turns = [turn["content"] for turn in best.examples]
    return Finish(
        gain=problem.gain(best.text, turns, best.params.get("temperature")),
        score=result.best.val.score,
        length=best.length,
        seconds=seconds,
        stop_reason=result.stop_reason,
        curve=curve,
        interval=(gain.low, gain.high),
        shown=gain.shown,
    )


@contextmanager
def _tuned(fields: dict) -> Iterator[None]:
    """Override fields of the frozen `TUNING`, and restore them for the process's next run."""
    usual = {name: getattr(TUNING, name) for name in fields}
    try:
        for name, value in fields.items():
            object.__setattr__(TUNING, name, value)
        yield
    finally:
        for name, value in usual.items():
            object.__setattr__(TUNING, name, value)
