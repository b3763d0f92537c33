"""Compares the task models of one `verify`, and names the cheapest that passes."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from evofleet.pipelines.figures import estimate
from evofleet.pipelines.reporting.schemas.report import ModelCheck, Verification
from evofleet.pipelines.reporting.schemas.result import Spend
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.workers.evaluation.scorer import LATENCY

_UNPAID = "The budget ran out before its turn."


def serving_figures(candidate: CandidateState) -> dict[str, float | None]:
    """Return what the task model's replies to a candidate cost and took, without any judge's."""
    measured = [each.objectives for each in candidate.outcomes.values() if each.score is not None]
    costs = [each["cost"] for each in measured if "cost" in each]
    seconds = [each[LATENCY] for each in measured if LATENCY in each]
    return {
        "cost_per_1000": round(1000 * fmean(costs), 9) if costs else None,
        "latency": round(median(seconds), 3) if seconds else None,
    }


def compared(
    each: Sequence[Verification],
    unpaid: Sequence[str],
    min_score: float | None,
    *,
    has_threshold: bool,
) -> Verification:
    """Return the verification of the model to ship, with every model's figures and all the spend.

    Where none can be named, it is that of the best score, among those that passed if any did.
    `unpaid` are the models that no budget was left for.
    """
    checks = [check for verified in each for check in verified.models]
    checks += [ModelCheck(model=model, passed=False, failures=[_UNPAID]) for model in unpaid]
    warnings = [*_merged_warnings(each), *(f"{model}: {_UNPAID}" for model in unpaid)]
    passing = [check for check in checks if check.passed and has_threshold]
    cheapest = _cheapest(passing)
    best = max(checks, key=lambda check: (check.passed, _score(check)))
    chosen = each[checks.index(cheapest or best)]
    failures = [f"{check.model}: {failure}" for check in checks for failure in check.failures]
    return chosen.model_copy(
        update={
            "models": checks,
            "cheapest": cheapest and cheapest.model,
            "spend": _total([verified.spend for verified in each]),
            "failures": [] if chosen.passed else failures,
            "warnings": [*warnings, *_doubts(passing, cheapest, min_score)],
        }
    )


def _cheapest(passing: Sequence[ModelCheck]) -> ModelCheck | None:
    """Return the cheapest of those with a price. A model that passes alone needs none."""
    priced = [check for check in passing if check.cost_per_1000 is not None or len(passing) == 1]
    return min(priced, key=lambda check: (check.cost_per_1000, -_score(check)), default=None)


def _score(check: ModelCheck) -> float:
    return check.score.score if check.score else float("-inf")


def _doubts(
    passing: Sequence[ModelCheck], cheapest: ModelCheck | None, min_score: float | None
) -> Iterator[str]:
    """Yield what a reader should know before shipping the model that is named."""
    if len(passing) > 1 and (unpriced := [c.model for c in passing if c.cost_per_1000 is None]):
        yield (
            f"No price is known for {' and '.join(unpriced)}, which passed and may be the "
            "cheapest. Give a task_price for each model."
        )
    score = cheapest and cheapest.score
    if cheapest and score and min_score is not None and score.low < min_score - ROUNDING:
        low = estimate(score.score, score.low, score.high).low
        yield (
            f"The interval of {cheapest.model} reaches down to {low}, so its true score "
            f"may be below min_score {min_score:g}."
        )


def _merged_warnings(each: Sequence[Verification]) -> list[str]:
    """Return the warnings that all models share, and then each one's own under its name."""
    shared = [text for text in each[0].warnings if all(text in other.warnings for other in each)]
    return shared + [
        f"{v.model}: {text}" for v in each for text in v.warnings if text not in shared
    ]


def _total(spends: Sequence[Spend]) -> Spend:
    figures = {name: [getattr(each, name) for each in spends] for name in Spend.model_fields}
    return Spend.model_validate(
        {name: None if None in each else round(sum(each), 9) for name, each in figures.items()}
    )
