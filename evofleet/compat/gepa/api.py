"""The translation of `gepa.optimize`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evofleet.compat.gepa import engine
from evofleet.compat.translating import refuse
from evofleet.pipelines.errors import BadOption


@dataclass
class EvaluationBatch:
    """What an adapter's `evaluate` returns: one entry an example."""

    outputs: list[Any]
    scores: list[float]
    trajectories: list[Any] | None = None
    objective_scores: list[dict[str, float]] | None = None
    num_metric_calls: int | None = None


class GEPAAdapter:
    """An adapter may name this as its base class. evofleet does not require it."""

    def __class_getitem__(cls, _: object) -> type:
        return cls


def optimize(
    seed_candidate: dict[str, str],
    trainset: list[Any],
    valset: list[Any] | None = None,
    adapter: Any = None,
    task_lm: Any = None,
    evaluator: Callable[[Any, str], Any] | None = None,
    *,
    test_set: list[Any] | None = None,
    objective: str | None = None,
    use_merge: bool = False,
    evofleet: dict[str, Any] | None = None,
    **arguments: Any,
) -> engine.GEPAResult:
    """Optimize `seed_candidate` with evofleet, from the arguments of `gepa.optimize`.

    An argument that cannot be honoured raises `BadInput`. `evofleet` holds any options of
    `evofleet.optimize`, which override the translated ones.
    """
    known = engine.ENGINE | engine.REFLECTION | {"stop_callbacks": None}
    refuse({k: v for k, v in arguments.items() if k not in known}, engine.HARMLESS)
    ours: dict[str, Any] = {
        "train": trainset,
        "val": valset or trainset,
        "test": test_set,
        "objective": objective,
        "merge_every": use_merge * engine.MERGE_EVERY,
        "adapter": adapter,
        "task_model": task_lm,
        "metric": evaluator and _metric(evaluator),
    }
    if adapter is None:
        if arguments.get("max_reflection_cost"):
            raise BadOption("max_reflection_cost", "evofleet's max_cost covers the task model too")
        # The caller uses the text alone, so the scores must not rely on few-shot examples.
        ours |= {"metric": ours["metric"] or "contains", "strategies": ["reflection"]}
        ours |= {"input_column": "input"}
    return engine.run(seed_candidate, known | arguments, ours | (evofleet or {}))


def _metric(evaluator: Callable[[Any, str], Any]) -> Callable[[str, Any], object]:
    """Adapt gepa's `evaluator(row, output)` to evofleet's `metric(output, row)`."""

    def metric(output: str, row: Any) -> object:
        score, feedback, *objectives = evaluator(row, output)
        others = objectives[0] if objectives else None
        return {**(others or {}), "score": score}, feedback

    return metric
