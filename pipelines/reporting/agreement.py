"""How often the rubric's judge agrees with the ratings that users gave to logged replies."""

from statistics import fmean

from evofleet.pipelines.reporting.schemas.result import Agreement
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.intervals import mean_interval
from evofleet.pipelines.text import count

_POOR = 0.7  # averaged over liked and rejected replies, so that passing them all gets 0.5


def agreement_of(state: RunState) -> Agreement | None:
    """Return the judge's agreement once the seeds are scored, if it graded any rated reply."""
    if not state.spec.scoring.traits.uses_judge or state.baseline is None:
        return None
    outcomes = (each for seed in state.population.seeds for each in seed.outcomes.items())
    checks = {row: outcome.judge_check for row, outcome in outcomes if outcome.judge_check}.values()
    if not checks:
        return None
    agreed = [float(check.liked == check.passed) for check in checks]
    low, high = mean_interval(agreed, (0, 1))
    return Agreement(
        share=fmean(agreed),
        low=low,
        high=high,
        n=len(checks),
        liked=sum(check.liked for check in checks),
        liked_passed=sum(check.liked and check.passed for check in checks),
        rejected=sum(not check.liked for check in checks),
        rejected_failed=sum(not (check.liked or check.passed) for check in checks),
    )


def agreement_notes(found: Agreement | None) -> list[str]:
    if found is None:
        return []
    return [
        f"The judge agrees with {found.share:.0%} of {count(found.n, 'rating')} (95% interval "
        f"{found.low:.0%} to {found.high:.0%}). Without seeing them, it passed "
        f"{found.liked_passed} of {found.liked} liked replies, and failed "
        f"{found.rejected_failed} of {found.rejected} rejected ones."
    ]


def agreement_warnings(found: Agreement | None) -> list[str]:
    """Return a warning if the judge can hardly tell liked replies from rejected ones."""
    if found is None:
        return []
    kinds = (found.liked_passed, found.liked), (found.rejected_failed, found.rejected)
    balanced = fmean(agreed / rated for agreed, rated in kinds if rated)
    if balanced >= _POOR:
        return []
    return [
        f"The judge agrees poorly with the ratings: {balanced:.0%}, with liked and rejected "
        "replies weighted equally. A higher score may not mean happier users. Give a rubric that "
        "says what they want, or another judge_model."
    ]
