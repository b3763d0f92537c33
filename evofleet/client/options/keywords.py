"""The run options as typed keyword arguments."""

# Written by `python -m scripts.generate_options`. Do not edit.
# fmt: off

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from evofleet.pipelines.strategies.plugin import Strategy

Rows = str | os.PathLike[str] | Iterable[Any]
Scorer = str | Callable[..., Any]


class NewLimits(TypedDict, total=False):
    """The limits of a run, which a resume may change."""

    target: float | None
    max_evals: int | None
    max_seconds: float | None
    max_cost: float | None
    max_rounds: int | None
    concurrency: int | None
    priority: int | None


class Options(NewLimits, total=False):
    """The flags of `evofleet optimize`, with underscores. docs/options.md describes each."""

    template: Literal['plain', 'jinja', 'f-string'] | None
    from_run: str | None
    temperature: float | None
    train: Rows | None
    val: Rows | None
    test: Rows | None
    input_column: str | None
    answer_column: str | None
    image_column: str | None
    context_columns: Sequence[str]
    encoding: str | None
    sheet: str | None
    objective: str
    background: str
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
    transport: Literal['auto', 'direct', 'litellm']
    metric: Scorer | None
    json_schema: str | os.PathLike[str] | Mapping[str, Any] | None
    rubric: str | None
    scoring_fn: str | Callable[[dict[str, float]], float] | None
    metric_timeout: float
    samples: int
    evaluator: Scorer | None
    batch_evaluator: Scorer | None
    command: str | Sequence[str | os.PathLike[str]]
    adapter: Any
    program: Any
    serial: bool
    isolate: bool
    memory_mb: int | None
    tools: str | os.PathLike[str] | Sequence[Mapping[str, Any]] | None
    optimize_tools: bool
    tool_functions: Sequence[Scorer]
    max_turns: int | None
    strategies: Sequence[str | Strategy | type[Strategy]]
    rule_share: float | None
    mates: int
    children: int
    max_examples: int
    mutate: Literal['one', 'all']
    merge_every: int
    merge_uplift: float
    compress_every: int
    compress_tolerance: float
    compress_tokens: int
    judge: Scorer | None
    judge_rate: float
    judge_successes: bool
    islands: int
    topology: Literal['ring', 'broadcast']
    migrate_every: int
    migrants: int
    preset: Literal['fast', 'thrifty']
    leaders: int
    parents: int
    mutations: int
    keep: int | Literal["all", "best"] | None
    staged: bool
    random_seed: int
    ladder: Literal['balanced', 'conservative', 'aggressive', 'none']
    screen: int | None
    rungs: Sequence[float]
    tolerance: float | None
    rung_tolerances: Sequence[float]
    gate: Literal['sequential', 'parent', 'halving']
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
