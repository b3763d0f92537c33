"""The Python front door."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack

from evofleet.client.blocking import run_blocking
from evofleet.client.options.settings import validated
from evofleet.client.runs import control
from evofleet.client.runs.prepare import prepare_run
from evofleet.client.runs.session import Listener, Session
from evofleet.client.verify import VerifyRequest, verification
from evofleet.handle import NewLimits, Run
from evofleet.pipelines.config.spec import Preset, Transport
from evofleet.pipelines.reporting.schemas.report import Verification
from evofleet.pipelines.reporting.schemas.result import Result, Status
from evofleet.pipelines.strategies.plugin import Strategy

Rows = str | os.PathLike[str] | Iterable[Any]
Scorer = str | Callable[..., Any]
Seed = str | Mapping[str, Any]  # a text, a `text` with a `temperature`, or named components


class Options(NewLimits, total=False):
    """The flags of `evofleet optimize`, with underscores. docs/options.md describes each."""

    from_run: str | None
    temperature: float | None
    objective: str
    background: str
    train: Rows | None
    val: Rows | None
    test: Rows | None
    input_column: str | None
    answer_column: str | None
    image_column: str | None
    context_columns: Sequence[str]
    task_model: Scorer | None
    reflection_model: Scorer | None
    judge_model: Scorer | None
    api_base: str | None
    task_api_base: str | None
    reflection_api_base: str | None
    judge_api_base: str | None
    task_params: Mapping[str, Any]
    reflection_params: Mapping[str, Any]
    judge_params: Mapping[str, Any]
    task_price: tuple[float, float] | None
    reflection_price: tuple[float, float] | None
    judge_price: tuple[float, float] | None
    timeout: float
    retries: int
    transport: Transport
    metric: Scorer | None
    evaluator: Scorer | None
    batch_evaluator: Scorer | None
    command: str | Sequence[str | os.PathLike[str]]
    adapter: Any
    program: Any
    json_schema: str | os.PathLike[str] | Mapping[str, Any] | None
    samples: int
    serial: bool
    isolate: bool
    memory_mb: int | None
    rubric: str | None
    scoring_fn: str | Callable[[dict[str, float]], float] | None
    metric_timeout: float
    strategies: Sequence[str | Strategy | type[Strategy]]
    rule_share: float | None
    mates: int
    children: int
    max_examples: int
    mutate: Literal["one", "all"]
    merge_every: int
    merge_uplift: float
    compress_every: int
    compress_tolerance: float
    compress_tokens: int
    judge: Scorer | None
    judge_rate: float
    judge_successes: bool
    preset: Literal["fast", "thrifty"]
    leaders: int
    parents: int
    mutations: int
    keep: int | Literal["all", "best"] | None
    islands: int
    topology: Literal["ring", "broadcast"]
    migrate_every: int
    migrants: int
    staged: bool
    random_seed: int
    ladder: Preset
    screen: int | None
    rungs: Sequence[float]
    tolerance: float | None
    rung_tolerances: Sequence[float]
    gate: Literal["parent", "halving"]
    halving_share: float
    halving_gain: float
    adapt: bool
    speed_bias: float
    force_after: int
    queue_limit: int
    epoch: int
    patience: int
    low_epochs: int
    protect: Sequence[str]
    max_length: int
    keep_placeholders: bool
    refuse_leaks: bool
    validators: Sequence[str | Callable[[Any], object]]
    name: str | None
    redis: str | None


def optimize(
    prompt: Seed | Sequence[Seed] | None = None,
    *,
    progress: Callable[[Status], object] | None = None,
    on_event: Listener | Sequence[Listener] = (),
    **options: Unpack[Options],
) -> Result:
    """Evolves `prompt`, or several starting prompts, and returns the best that was found.
    Without a prompt, the reflection model writes one from the train rows.

    It blocks, also inside a notebook's running loop. `progress` is called from another thread
    whenever the run moves on, and `on_event` with each of its events.
    Ctrl-C stops the run, and the same call with its `name` resumes it.

    Raises `BadInput` before anything is spent, `RunFailed` where the run stops on an error, and
    `StackError` where Redis or a process cannot be started.
    """
    return run_blocking(
        Session(prepare_run({"prompt": prompt, **options}), progress, on_event).run()
    )


async def aoptimize(
    prompt: Seed | Sequence[Seed] | None = None,
    *,
    progress: Callable[[Status], object] | None = None,
    on_event: Listener | Sequence[Listener] = (),
    **options: Unpack[Options],
) -> Result:
    """`optimize` for async callers. Cancelling it stops the run, which can then be resumed."""
    plan = await asyncio.to_thread(prepare_run, {"prompt": prompt, **options})
    return await Session(plan, progress, on_event).run()


def submit(prompt: Seed | Sequence[Seed] | None = None, **options: Unpack[Options]) -> Run:
    """Hands a run and its data to a fleet, and returns at once.

    The same `name` again makes no second run: it returns the first, and resumes it if it failed.
    """
    plan = prepare_run({"prompt": prompt, **options})
    run_blocking(control.submit(plan))
    return Run(plan.name, redis=plan.redis)


def verify(
    run: str | None = None,
    *,
    prompt: Seed | None = None,
    candidate: str | None = None,
    baseline: Seed | None = None,
    against: str | None = None,
    data: Rows | None = None,
    repeats: int = 1,
    min_score: float | None = None,
    min_gain: float | None = None,
    **options: Unpack[Options],
) -> Verification:
    """Scores a run's best, another `candidate` of it, or a `prompt`, outside the cache.

    It is compared row by row with the run's seed, its candidate `against`, or a `baseline`.
    The run's data, model and metric hold unless `data` or the `options` give others.
    """
    given = {"prompt": prompt, "candidate": candidate, "baseline": baseline, "against": against}
    bars = {"repeats": repeats, "min_score": min_score, "min_gain": min_gain}
    request = validated(VerifyRequest, {"run": run, "data": data, **given, **bars})
    return run_blocking(verification(request, dict(options)))
