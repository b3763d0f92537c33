"""The parent gate: whether a candidate moves up from a rung."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean

from evofleet.pipelines.facts import Judged, Outcome, Verdict
from evofleet.pipelines.jobs import Bar
from evofleet.pipelines.members import ROUNDING, Scale
from evofleet.pipelines.spec import Spec


def verdict(
    candidate: str,
    rung: int,
    rows: Sequence[str],
    outcomes: Mapping[str, Outcome],
    bar: Bar | None,
    theirs: Mapping[str, Outcome],
    spec: Spec,
) -> Judged | None:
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
        return Judged(candidate=candidate, rung=rung, verdict=passed)
    scores = [o.score for side in (outcomes, theirs) for r in rows if (o := side.get(r))]
    known = [score for score in scores if score is not None] or [0.0]
    scale = Scale().including(min(known))
    met = [row for row in rows if row in outcomes and row in theirs]
    paired = [
        scale.value(outcomes[row]) - scale.value(theirs[row])
        for row in met
        if "provider" not in (outcomes[row].fault, theirs[row].fault)
    ]
    unknown = len(rows) - len(met)
    if unknown and not (paired and spec.scoring.bounded):
        return None
    if not paired:
        return Judged(candidate=candidate, rung=rung, verdict="pruned", against=bar.against)
    spread = 1 if spec.scoring.bounded else max(known) - min(known)
    passes = _clears(bar, paired, unknown, bar.slack * spread * sqrt(len(rows)))
    if passes is None:
        return None
    return Judged(
        candidate=candidate,
        rung=rung,
        verdict=passed if passes else "pruned",
        against=bar.against,
        gain=fmean(paired),
    )


def _clears(bar: Bar, paired: list[float], unknown: int, allowance: float) -> bool | None:
    if bar.lead is None:
        return None if unknown else True
    margin = sum(paired) - bar.lead * len(paired) + allowance + ROUNDING
    worst, best = (margin + unknown * (edge - bar.lead) for edge in (-1, 1))
    return None if worst < 0 <= best else worst >= 0
