"""The parent gate: whether a candidate moves up from a rung."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean

from evofleet.pipelines.facts import Judged, Outcome
from evofleet.pipelines.members import Scale
from evofleet.pipelines.spec import Spec

_ROUNDING = 1e-12


def judge(
    candidate: str,
    rung: int,
    rows: Sequence[str],
    outcomes: Mapping[str, Outcome],
    against: tuple[str, Mapping[str, Outcome]] | None,
    spec: Spec,
) -> Judged | None:
    """The verdict on the facts so far, or None while it must wait.

    A seed, which has no one `against` it, always moves up, and the last rung archives whatever
    completes it. Otherwise the two are paired row by row, and the child moves up when

        mean(child - parent) >= -tolerance * spread / sqrt(rows)

    where the spread is the range of their scores. A row that the provider failed on counts for
    neither. Slow rows are often the hard ones, so an unfinished rung is decided only if no result
    of the open rows could change the verdict.
    """
    last = rung == spec.sizes.last_rung
    if against is None or last:
        if any(row not in outcomes for row in rows):
            return None
        return Judged(candidate=candidate, rung=rung, verdict="archived" if last else "promoted")
    rival, theirs = against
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
        return Judged(candidate=candidate, rung=rung, verdict="pruned", against=rival)
    spread = 1 if spec.scoring.bounded else max(known) - min(known)
    margin = sum(paired) + spec.search.tolerance * spread * sqrt(len(rows)) + _ROUNDING
    if margin - unknown < 0 <= margin + unknown:
        return None
    return Judged(
        candidate=candidate,
        rung=rung,
        verdict="promoted" if margin >= 0 else "pruned",
        against=rival,
        gain=fmean(paired),
    )
