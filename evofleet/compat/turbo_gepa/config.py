"""The translation of TurboGEPA's `Config`, which its two adapters share."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from evofleet.compat.translating import Configuration, unsupported
from evofleet.compat.turbo_gepa.results import EvalResult
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.scoring.objectives import WeightedSum

_OPTIONS = {
    "eval_concurrency": "concurrency",
    "n_islands": "islands",
    "shards": "rungs",
    "queue_limit": "queue_limit",
    "max_mutations_per_round": "parents",
    "target_quality": "target",
    "eval_timeout_seconds": "timeout",
    "max_optimization_time_seconds": "max_seconds",
    "max_total_cost_dollars": "max_cost",
    "migration_period": "migrate_every",
    "migration_k": "migrants",
    "verification_speed_bias": "speed_bias",
}
_STRATEGIES = {
    "incremental_reflection": "reflection",
    "spec_induction": "induction",
    "interleaved_thinking": "thinking",
    "evaluator_feedback_reflection": "judge",
}
_NEVER = 10**9  # epochs


class Config(Configuration):
    """TurboGEPA's settings. Any that is not set has evofleet's default."""

    FIELDS = dict.fromkeys(
        (
            *_OPTIONS,
            *("variance_tolerance", "scoring_fn", "reflection_strategy_names"),
            *("task_lm_temperature", "reflection_lm_temperature"),
        )
    )
    HARMLESS = {"log_level": ("WARNING",), "target_shard_fraction": (1,)} | unsupported(
        """shrinkage_alpha stop_governor_config cost_patience_tokens cost_patience_dollars
        reflection_batch_size max_tokens cache_path log_path control_dir batch_size
        promote_objective mutation_buffer_limit reflection_strategies max_final_shard_inflight
        straggler_grace_seconds final_rung_min_inflight final_rung_cap_max_fraction
        cancel_stragglers_immediately replay_stragglers replay_workers replay_worker_queue_size
        replay_concurrency min_samples_for_confidence confidence_z llm_connection_limit
        auto_scale_eval_concurrency global_concurrency_budget latest_results_limit worker_id
        worker_count islands_per_worker shared_cache_namespace migration_backend migration_path
        enable_debug_log"""
    )


def maximize_metric(metric: str) -> WeightedSum:
    """Return a `scoring_fn` that ranks on one objective, under TurboGEPA's name for it."""
    name, weight = {"quality": ("score", 1), "neg_cost": ("tokens", -1)}.get(metric, (metric, 1))
    return WeightedSum({name: weight})


def options_of(config: Config, scoring_fn: Any, limits: dict[str, Any]) -> dict[str, Any]:
    """Translate a `Config` into evofleet's options.

    `limits` are those of one call to `optimize`, already under evofleet's names.
    """
    if not isinstance(config, Config):
        raise TypeError("config must be the Config of evofleet.compat.turbo_gepa")
    options = {ours: getattr(config, theirs) for theirs, ours in _OPTIONS.items()}
    if (config.n_islands or 1) == 1:  # where they have no effect in TurboGEPA either
        options |= {"migrate_every": None, "migrants": None}
    if config.target_quality is None:
        options["speed_bias"] = None
    if tolerances := config.variance_tolerance:
        options["rungs"] = sorted(config.shards or tolerances)
        if lacking := [shard for shard in options["rungs"] if shard not in tolerances]:
            raise BadOption("variance_tolerance", f"has nothing for the shard {lacking[0]}")
        options["rung_tolerances"] = [tolerances[shard] for shard in options["rungs"]]
    names = config.reflection_strategy_names or ()
    options["strategies"] = [_STRATEGIES.get(name, name) for name in names]
    if ranking := scoring_fn or config.scoring_fn:
        options["scoring_fn"] = ranking if isinstance(ranking, WeightedSum) else _by_row(ranking)
    return options | {name: value for name, value in limits.items() if value is not None}


def without_convergence() -> dict[str, int]:
    """Return the options under which the convergence check never stops a run."""
    return {"patience": _NEVER, "low_epochs": _NEVER}


def _by_row(ranking: Callable[[Any], float]) -> Callable[[dict[str, float]], float]:
    """Adapt TurboGEPA's scoring function. Its context has only a `result`, that of one row."""
    return lambda objectives: ranking(SimpleNamespace(result=EvalResult.of(objectives, 1)))
