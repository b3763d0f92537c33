"""The translation of TurboGEPA's `DSpyAdapter`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from evofleet.api import aoptimize
from evofleet.client.blocking import run_blocking
from evofleet.compat.translating import reflector, refuse, unsupported
from evofleet.compat.turbo_gepa.config import Config, options_of
from evofleet.compat.turbo_gepa.results import result_keys
from evofleet.workers.user_code.dspy_bridge import rows_of, with_instructions


@dataclass
class ScoreWithFeedback:
    """What a function in `feedback_map` returns."""

    score: float
    feedback: str


class DSpyAdapter:
    """An optimizer of a DSPy program's instructions, with `trainset` as val too.

    `evofleet` holds any options of `evofleet.optimize`, which override the translated ones.
    """

    def __init__(
        self,
        student_module: Any,
        metric_fn: Callable[..., Any],
        trainset: Sequence[Any],
        *,
        feedback_map: dict[str, Callable[..., Any]] | None = None,
        num_threads: int | None = None,
        config: Config | None = None,
        sampler_seed: int = 42,
        scoring_fn: Callable[[Any], float] | None = None,
        evofleet: dict[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse(others, {"failure_score": (0,)} | unsupported("cache_dir log_dir rng"))
        self.student, self.config = student_module, config or Config()
        self._scoring_fn, self._threads, self._own = scoring_fn, num_threads, evofleet or {}
        rows = rows_of("trainset", trainset)
        metric = _metric(metric_fn, feedback_map) if feedback_map else metric_fn
        self._options = {"train": rows, "val": rows, "metric": metric, "random_seed": sampler_seed}

    def build_program(self, instructions: dict[str, str]) -> Any:
        """Return a copy of the program with these instructions, by predictor name."""
        return with_instructions(self.student, instructions)

    def optimize(self, seed_instructions: dict[str, str], **how: Any) -> dict[str, Any]:
        """Run `optimize_async` with these arguments, and block until it returns."""
        return run_blocking(self.optimize_async(seed_instructions, **how))

    async def optimize_async(
        self,
        seed_instructions: dict[str, str],
        *,
        max_rounds: int | None = None,
        max_evaluations: int | None = None,
        max_cost: float | None = None,
        reflection_lm: Any = None,
        **others: object,
    ) -> dict[str, Any]:
        """Optimize from `seed_instructions`, and return the result under TurboGEPA's keys.

        They include "best_instructions", "best_program" and, with the full `Result`, "evofleet".
        """
        config = self.config
        refuse(others, unsupported("metrics_callback"))
        temperature = {"task_lm_temperature": config.task_lm_temperature}
        refuse(temperature, unsupported(*temperature))
        limits = {"max_rounds": max_rounds, "max_evals": max_evaluations, "max_cost": max_cost}
        limits |= {"concurrency": self._threads, "metric_timeout": config.eval_timeout_seconds}
        options: dict[str, Any] = self._options | options_of(config, self._scoring_fn, limits)
        options |= {"program": self.student, "reflection_model": reflector(reflection_lm)}
        if config.reflection_lm_temperature is not None:
            options["reflection_params"] = {"temperature": config.reflection_lm_temperature}
        result = await aoptimize(seed_instructions, **options | self._own)
        best = result.best.components
        return result_keys(result) | {
            "best_instructions": best,
            "best_program": self.build_program(best),
        }


def _metric(
    score: Callable[..., Any], feedback: dict[str, Callable[..., Any]]
) -> Callable[..., Any]:
    """Return a metric that calls a predictor's own feedback function, or else `score`."""

    def metric(gold: Any, pred: Any, trace: Any, pred_name: str | None, pred_trace: Any) -> Any:
        if pred_name not in feedback:
            return score(gold, pred)
        _, inputs, output = pred_trace[-1]
        call = {"predictor_inputs": inputs, "predictor_output": output, "captured_trace": trace}
        return feedback[pred_name](module_inputs=gold, module_outputs=pred, **call)

    return metric
