"""The translation of TurboGEPA's `DefaultAdapter`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evofleet.api import aoptimize
from evofleet.client.blocking import run_blocking
from evofleet.compat.translating import refuse, unsupported
from evofleet.compat.turbo_gepa.config import Config, options_of, without_convergence
from evofleet.compat.turbo_gepa.results import Candidate, result_keys
from evofleet.pipelines.scoring.number_extraction import is_numeric_answer

_HARMLESS: dict[str, tuple[object, ...]] = {
    **unsupported("mutation_config cache_dir log_dir judge_prompt_template"),
    "auto_config": (True,),
    "judge_concurrency": (8,),
    "judge_fail_threshold": (0.5,),
}


@dataclass
class DefaultDataInst:
    """One row of the data set: an input and its expected answer."""

    input: str
    answer: str
    additional_context: dict[str, str] | None = None
    id: str | None = None
    difficulty: float | None = None


class DefaultAdapter:
    """An optimizer of a prompt on `dataset`, which serves as both train and val.

    `evofleet` holds any options of `evofleet.optimize`, which override the translated ones.
    """

    def __init__(
        self,
        dataset: Sequence[DefaultDataInst],
        task_lm: str | None = None,
        reflection_lm: str | None = None,
        eval_fn: Callable[[str, str, dict[str, Any]], dict[str, Any]] | None = None,
        scoring_fn: Callable[[Any], float] | None = None,
        *,
        config: Config | None = None,
        sampler_seed: int = 42,
        task_lm_temperature: float | None = None,
        reflection_lm_temperature: float | None = None,
        judge_fn: Callable[..., Any] | None = None,
        judge_model: str | None = None,
        judge_sample_rate: float = 1,
        judge_on_fail_only: bool = False,
        evofleet: dict[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse(others, _HARMLESS)
        self.config, self._scoring_fn, self._own = config or Config(), scoring_fn, evofleet or {}
        self._temperatures = {"task": task_lm_temperature, "reflection": reflection_lm_temperature}
        rows = [{k: v for k, v in asdict(each).items() if v is not None} for each in dataset]
        numeric = all(is_numeric_answer(str(row["answer"])) for row in rows)
        self._options: dict[str, Any] = {
            "train": rows,
            "val": rows,
            "task_model": task_lm,
            "reflection_model": reflection_lm,
            "metric": _metric(eval_fn) if eval_fn else "numeric" if numeric else "contains",
            "random_seed": sampler_seed,
        }
        if judge_fn or judge_model:
            self._options |= {
                "judge": _judge(judge_fn) if judge_fn else "generic",
                "judge_model": None if judge_fn else judge_model,
                "judge_rate": judge_sample_rate,
                "judge_successes": not judge_on_fail_only,
            }

    def optimize(
        self, seeds: Sequence[str | Candidate] | None = None, **how: Any
    ) -> dict[str, Any]:
        """Run `optimize_async` with these arguments, and block until it returns."""
        return run_blocking(self.optimize_async(seeds, **how))

    async def optimize_async(
        self,
        seeds: Sequence[str | Candidate] | None = None,
        *,
        max_rounds: int | None = None,
        max_evaluations: int | None = None,
        max_cost: float | None = None,
        task_lm: str | None = None,
        reflection_lm: str | None = None,
        optimize_temperature_after_convergence: bool = False,
        display_progress: bool = True,
        enable_auto_stop: bool = True,
        **others: object,
    ) -> dict[str, Any]:
        """Optimize from `seeds`, and return the result under TurboGEPA's keys.

        The key "evofleet" holds the full `Result`.
        """
        initializing = {"enable_seed_initialization": () if seeds else (True,)}
        refuse(others, unsupported("metrics_callback num_generated_seeds") | initializing)
        limits = {"max_rounds": max_rounds, "max_evals": max_evaluations, "max_cost": max_cost}
        limits |= {"task_model": task_lm, "reflection_model": reflection_lm}  # type: ignore[dict-item]
        options = self._options | options_of(self.config, self._scoring_fn, limits)
        # The caller uses the text alone, so the scores must not rely on few-shot examples.
        options["strategies"] = options["strategies"] or [
            "reflection",
            *["judge"] * ("judge" in options),
        ]
        options |= {} if enable_auto_stop else without_convergence()
        options["staged"] = optimize_temperature_after_convergence
        prompts = list(map(_seed, seeds or ()))
        explores = options["staged"] or any(isinstance(seed, dict) for seed in prompts)
        for role, own in self._temperatures.items():
            temperature = getattr(self.config, f"{role}_lm_temperature") if own is None else own
            if role == "task" and explores:
                options["temperature"] = temperature
            elif temperature is not None:
                options[f"{role}_params"] = {"temperature": temperature}
        progress = print if display_progress else None
        return result_keys(await aoptimize(prompts, progress=progress, **options | self._own))


def _seed(seed: str | Candidate) -> Any:
    if isinstance(seed, str):
        return seed
    temperature = seed.meta.get("temperature")
    return seed.text if temperature is None else {"text": seed.text, "temperature": temperature}


def _metric(eval_fn: Callable[..., dict[str, Any]]) -> Callable[[str, dict[str, Any]], object]:
    """Adapt an `eval_fn`: its "quality" is the score, and what is not a number is side info."""

    def metric(output: str, row: dict[str, Any]) -> object:
        found = eval_fn(output, str(row["answer"]), row)
        numbers = {name: v for name, v in found.items() if isinstance(v, int | float)}
        words = {name: v for name, v in found.items() if name not in numbers}
        return numbers | {"score": found["quality"]}, words

    return metric


def _judge(judge_fn: Callable[..., Any]) -> Callable[[str, dict[str, Any]], object]:
    """Adapt a `judge_fn`. It gets None for the candidate, which evofleet's judges never see."""
    return lambda output, row: judge_fn(output, row["answer"], row, None)
