"""The parent gate: whether a candidate moves up from a rung, or is pruned."""

from math import sqrt

from evofleet.pipelines.state.jobs import Threshold
from evofleet.pipelines.state.log_entries import Decided, Verdict
from evofleet.pipelines.stats.paired import Comparison, compare
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.schedulers.promotion.policy import Evidence


def verdict(evidence: Evidence) -> Decided | None:
    """Return the verdict on the outcomes so far, or None while it must wait.

    Without a threshold, whatever completes the rung moves up. Otherwise the candidate is paired
    row by row with its rival, and moves up when

        mean(child - rival) >= min_gain - tolerance * spread / sqrt(rows)

    where the spread is the range of their scores. Slow rows are often the hard ones, so an
    unfinished rung is decided only if no result of the open rows could change the verdict, and the
    last rung is always finished.
    """
    rows, threshold, spec = evidence.rows, evidence.threshold, evidence.spec
    candidate, rung = evidence.candidate, evidence.rung
    sides = evidence.outcomes, evidence.rival_outcomes
    last = rung == spec.sizes.last_rung
    passed: Verdict = "archived" if last else "promoted"
    if (threshold is None or last) and any(row not in evidence.outcomes for row in rows):
        return None
    if threshold is None:
        return Decided(candidate=candidate, rung=rung, verdict=passed)
    scores = [outcome.score for side in sides for row in rows if (outcome := side.get(row))]
    known = [score for score in scores if score is not None] or [0.0]
    pair = compare(*sides, rows, failure_score=min(0, *known))
    if pair.pending and not (pair.count and spec.scoring.bounded):
        return None
    if not pair.count:
        return Decided(candidate=candidate, rung=rung, verdict="pruned", against=threshold.against)
    spread = 1 if spec.scoring.bounded else max(known) - min(known)
    allowance = threshold.tolerance * spread * sqrt(len(rows) - pair.copies)
    passes = _clears(threshold, pair, allowance)
    if passes is None:
        return None
    return Decided(
        candidate=candidate,
        rung=rung,
        verdict=passed if passes else "pruned",
        against=threshold.against,
        gain=pair.mean,
    )


def _clears(threshold: Threshold, pair: Comparison, allowance: float) -> bool | None:
    """Return whether a comparison clears the threshold, or None if pending rows will decide."""
    if threshold.min_gain is None:
        return None if pair.pending else True
    margin = pair.total - threshold.min_gain * pair.count + allowance + ROUNDING
    worst, best = (margin + pair.pending * (edge - threshold.min_gain) for edge in (-1, 1))
    return None if worst < 0 <= best else worst >= 0
