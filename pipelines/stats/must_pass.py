"""Must-pass rows: those that no candidate may fail and still be the best."""

from collections.abc import Mapping

from evofleet.pipelines.config.spec import Scoring, Spec
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.stats.score_range import ROUNDING

_RUBRIC_PASS = 0.7  # a judge seldom gives full marks


def passes(outcome: Outcome | None, scoring: Scoring) -> bool:
    """Return whether the metric's own score, before any weights, is a pass. No score is none."""
    if outcome is None or outcome.own_score is None:
        return False
    mark = _RUBRIC_PASS if scoring.traits.uses_judge else 1
    return outcome.own_score >= mark - ROUNDING


def unmet(outcomes: Mapping[str, Outcome], spec: Spec) -> list[str]:
    """Return the run's must-pass rows that these outcomes do not show to pass."""
    return [row for row in spec.must_pass if not passes(outcomes.get(row), spec.scoring)]


def failed(outcomes: Mapping[str, Outcome], spec: Spec) -> list[str]:
    """Return those of the `unmet` rows that were answered. An outage is no candidate's failure."""
    answered = (row for row in unmet(outcomes, spec) if row in outcomes)
    return [row for row in answered if outcomes[row].fault != "provider"]
