"""The Python front door."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from evofleet.client.blocking import run_blocking
from evofleet.client.plan import plan_run
from evofleet.client.session import Session
from evofleet.pipelines.results import Result, Status

Rows = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
Scorer = str | Callable[[str, dict[str, Any]], Any]


class Options(TypedDict, total=False):
    """The flags of `evofleet optimize`, with underscores. docs/options.md describes each."""

    train: Rows
    val: Rows | None
    test: Rows | None
    input_column: str | None
    answer_column: str | None
    task_model: str | None
    reflection_model: str | None
    api_base: str | None
    task_api_base: str | None
    reflection_api_base: str | None
    task_params: Mapping[str, Any]
    reflection_params: Mapping[str, Any]
    task_price: tuple[float, float] | None
    reflection_price: tuple[float, float] | None
    timeout: float
    retries: int
    metric: Scorer | None
    evaluator: Scorer | None
    metric_timeout: float
    target: float | None
    max_evals: int | None
    max_seconds: float | None
    max_cost: float | None
    max_rounds: int | None
    concurrency: int
    strategies: Sequence[str]
    islands: int
    width: int
    screen: int | None
    rungs: Sequence[float]
    tolerance: float
    force_after: int
    converge_after: int
    migrate_every: int
    migrants: int
    max_examples: int
    random_seed: int
    protect: Sequence[str]
    max_length: int
    refuse_leaks: bool
    name: str | None
    redis: str | None


def optimize(
    prompt: str | Sequence[str],
    *,
    progress: Callable[[Status], object] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Evolves `prompt`, or several starting prompts, and returns the best that was found.

    It blocks, also inside a notebook's running loop. `progress` is called from another thread
    whenever the run moves on. Ctrl-C stops the run, and the same call with its `name` resumes it.

    Raises `BadInput` before anything is spent, `RunFailed` where the run stops on an error, and
    `StackError` where Redis or a process cannot be started.
    """
    return run_blocking(Session(plan_run({"prompt": prompt, **options}), progress).run())


async def aoptimize(
    prompt: str | Sequence[str],
    *,
    progress: Callable[[Status], object] | None = None,
    **options: Unpack[Options],
) -> Result:
    """`optimize` for async callers. Cancelling it stops the run, which can then be resumed."""
    plan = await asyncio.to_thread(plan_run, {"prompt": prompt, **options})
    return await Session(plan, progress).run()
