"""The translation of `gepa.optimize_anything`."""

from collections.abc import Callable
from typing import Any

from evofleet.compat.gepa import engine, missing
from evofleet.compat.translating import Configuration, unsupported
from evofleet.pipelines.scoring.opt_state import OptState

__all__ = [
    "EngineConfig",
    "GEPAConfig",
    "MergeConfig",
    "OptimizationState",
    "ReflectionConfig",
    "SideInfo",
    "log",
    "optimize_anything",
]

OptimizationState, SideInfo = OptState, dict[str, Any]
log = print  # what an evaluator prints reaches reflection
__getattr__ = missing.part


class EngineConfig(Configuration):
    """The budget, parallelism and selection settings."""

    FIELDS = engine.ENGINE | {"parallel": True, "max_workers": None}
    HARMLESS = engine.HARMLESS


class ReflectionConfig(Configuration):
    """The reflection model and its minibatch size."""

    FIELDS = engine.REFLECTION | {"reflection_lm": "openai/gpt-5.1"}
    HARMLESS = engine.HARMLESS


class MergeConfig(Configuration):
    """The switch that turns merging on. None of gepa's settings for it can be translated."""

    HARMLESS = unsupported("max_merge_invocations merge_val_overlap_floor")


class GEPAConfig(Configuration):
    """The `engine`, `reflection` and `merge` configs and `stop_callbacks`."""

    FIELDS = dict.fromkeys(("engine", "reflection", "merge", "stop_callbacks"))
    HARMLESS = unsupported("tracking refiner callbacks")

    def __init__(self, **given: object) -> None:
        super().__init__(**{"engine": EngineConfig(), "reflection": ReflectionConfig()} | given)


def optimize_anything(
    seed_candidate: str | dict[str, str] | None = None,
    *,
    evaluator: Callable[..., Any] | None = None,
    batch_evaluator: Callable[..., Any] | None = None,
    dataset: list[Any] | None = None,
    valset: list[Any] | None = None,
    test_set: list[Any] | None = None,
    objective: str | None = None,
    background: str | None = None,
    config: GEPAConfig | None = None,
    evofleet: dict[str, Any] | None = None,
) -> engine.GEPAResult:
    """Optimize any text against an evaluator, from gepa's `optimize_anything` arguments.

    `evofleet` holds any options of `evofleet.optimize`, which override the translated ones.
    """
    config = config or GEPAConfig()
    if not isinstance(config, GEPAConfig):
        raise TypeError("config must be the GEPAConfig of evofleet.compat.gepa.optimize_anything")
    parts = (EngineConfig, config.engine), (ReflectionConfig, config.reflection)
    given = (kind(**(part if isinstance(part, dict) else vars(part))) for kind, part in parts)
    theirs = {name: value for part in given for name, value in vars(part).items()}
    ours = {
        "evaluator": None if batch_evaluator else evaluator,
        "batch_evaluator": batch_evaluator,
        "train": dataset,
        "val": valset or dataset,
        "test": test_set,
        "objective": objective,
        "background": background,
        "serial": not theirs["parallel"],
        "concurrency": theirs["max_workers"],
        "merge_every": engine.MERGE_EVERY if config.merge else None,
    }
    theirs["stop_callbacks"] = config.stop_callbacks
    return engine.run(seed_candidate, theirs, ours | (evofleet or {}))
