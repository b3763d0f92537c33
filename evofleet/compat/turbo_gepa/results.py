"""A result under TurboGEPA's names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from evofleet.pipelines.reporting.schemas.result import Prompt, Result


@dataclass(frozen=True)
class Candidate:
    """A prompt's text with metadata. A seed's `meta` may give its temperature."""

    text: str
    meta: dict[str, Any] = field(default_factory=dict)

    def with_meta(self, **updates: Any) -> Self:
        return type(self)(self.text, self.meta | updates)


@dataclass(frozen=True)
class EvalResult:
    """The objectives over `n_examples` rows, a `shard_fraction` of val."""

    objectives: dict[str, float]
    n_examples: int
    shard_fraction: float = 1.0

    @classmethod
    def of(cls, ours: Mapping[str, float], rows: int, share: float = 1) -> Self:
        """Build one from evofleet's objectives, adding "quality" and "neg_cost"."""
        quality = {"quality": ours["score"]} if "score" in ours else {}
        return cls({"neg_cost": -ours.get("tokens", 0), **ours, **quality}, rows, share)

    def objective(self, key: str, default: float | None = None) -> float | None:
        return self.objectives.get(key, default)


@dataclass(frozen=True)
class ArchiveEntry:
    candidate: Candidate
    result: EvalResult


def result_keys(result: Result) -> dict[str, Any]:
    """Return the dict that TurboGEPA's `optimize` returns, with the `Result` as "evofleet"."""
    best = _entry(result.best)
    prompts = {prompt.id: prompt for prompt in (result.best, *result.frontier)}
    entries = list(map(_entry, prompts.values()))
    headline = {
        "best_prompt": result.best.text,
        "best_quality": best.result.objectives["quality"],
        "best_quality_shard": best.result.shard_fraction,
    }
    run = {
        "run_id": result.run,
        "stop_reason": result.stop_reason,
        "evaluations": result.spend.evals,
    }
    children = sum(strategy.children for strategy in result.strategies)
    staged = {"phase1_pareto": result.text_frontier, "phase2_pareto": result.temperature_frontier}
    return headline | {
        "pareto": [entry.candidate for entry in entries],
        "pareto_entries": entries,
        "qd_elites": [_entry(prompt).candidate for prompt in result.grid],
        "total_candidates": children + 1,
        "evolution_stats": {
            "mutations_requested": sum(strategy.proposals for strategy in result.strategies),
            "mutations_generated": children,
            "mutations_promoted": sum(strategy.screened for strategy in result.strategies),
            "total_evaluations": result.spend.evals,
        },
        "run_metadata": run | headline,
        "metrics": result.spend.model_dump(),
        **{key: [_entry(p).candidate for p in found] for key, found in staged.items() if found},
        "evofleet": result,
    }


def _entry(prompt: Prompt) -> ArchiveEntry:
    val = prompt.val
    result = EvalResult.of(
        {"score": val.score} | prompt.objectives, val.n, val.n / (val.n + val.missing)
    )
    meta = {"source": prompt.strategy, "quality": result.objectives["quality"], **prompt.params}
    return ArchiveEntry(Candidate(prompt.text, meta), result)
