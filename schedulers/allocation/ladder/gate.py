"""The parent gate: whether a candidate moves up from a rung."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.jobs import Threshold
from evofleet.pipelines.state.log_entries import Decided, Verdict
from evofleet.pipelines.stats.score_range import ROUNDING, ScoreRange


def verdict(
    candidate: str,
    rung: int,
    rows: Sequence[str],
    outcomes: Mapping[str, Outcome],
    bar: Threshold | None,
    theirs: Mapping[str, Outcome],
    spec: Spec,
) -> Decided | None:
    """The verdict on the facts so far, or None while it must wait.

    Without a `bar`, whatever completes the rung moves up. Otherwise the candidate is paired row
    by row with its rival, whose outcomes are `theirs`, and moves up when

        mean(child - rival) >= lead - slack * spread / sqrt(rows)

    where the spread is the range of their scores. A row that the provider failed on counts for
    neither. Slow rows are often the hard ones, so an unfinished rung is decided only if no result
    of the open rows could change the verdict, and the last rung is always finished.
    """
    last = rung == spec.sizes.last_rung
    passed: Verdict = "archived" if last else "promoted"
    if (bar is None or last) and any(row not in outcomes for row in rows):
        return None
    if bar is None:
        return Decided(candidate=candidate, rung=rung, verdict=passed)
    scores = [o.score for side in (outcomes, theirs) for r in rows if (o := side.get(r))]
    known = [score for score in scores if score is not None] or [0.0]
    score_range = ScoreRange().including(min(known))
    met = [row for row in rows if row in outcomes and row in theirs]
    paired = [
        score_range.value(outcomes[row]) - score_range.value(theirs[row])
        for row in met
        if "provider" not in (outcomes[row].fault, theirs[row].fault)
    ]
    unknown = len(rows) - len(met)
    if unknown and not (paired and spec.scoring.bounded):
        return None
    if not paired:
        return Decided(candidate=candidate, rung=rung, verdict="pruned", against=bar.against)
    spread = 1 if spec.scoring.bounded else max(known) - min(known)
    passes = _clears(bar, paired, unknown, bar.slack * spread * sqrt(len(rows)))
    if passes is None:
        return None
    return Decided(
        candidate=candidate,
        rung=rung,
        verdict=passed if passes else "pruned",
        against=bar.against,
        gain=fmean(paired),
    )


def _clears(bar: Threshold, paired: list[float], unknown: int, allowance: float) -> bool | None:
    if bar.lead is None:
        return None if unknown else True
    margin = sum(paired) - bar.lead * len(paired) + allowance + ROUNDING
    worst, best = (margin + unknown * (edge - bar.lead) for edge in (-1, 1))
    return None if worst < 0 <= best else worst >= 0
