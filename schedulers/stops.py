"""The rules that end a search."""

from math import ceil, sqrt
from statistics import fmean, pstdev
from typing import NamedTuple

from evofleet.pipelines.examples import first_rows
from evofleet.pipelines.facts import StopReason
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import ROUNDING, Member
from evofleet.schedulers import governor
from evofleet.schedulers.budget import Budget

_FEWEST_ROWS, _MOST_SKIPPED = 10, 0.7
_SURE = 2  # standard errors


class Stop(NamedTuple):
    reason: StopReason
    detail: str = ""


def goal_reached(ledger: Ledger) -> Stop | None:
    """By a score over all of val."""
    if ledger.best is None:
        return None
    quality, target = ledger.archive.quality(ledger.best, ledger.scale), ledger.spec.limits.target
    if target is not None and quality >= target - ROUNDING:
        return Stop("target")
    return Stop("perfect") if ledger.spec.scoring.bounded and quality == 1 else None


def early_winner(ledger: Ledger) -> Member | None:
    """One that `speed_bias` lets claim the target before it has met all of val.

    On an unbroken prefix of at least (1 - 0.7 * bias) of val, its mean must exceed the target by
    2 * (1 - bias) standard errors.
    """
    spec = ledger.spec
    bias, target = spec.ladder.speed_bias, spec.limits.target
    if not bias or target is None:
        return None
    fewest = max(_FEWEST_ROWS, ceil((1 - _MOST_SKIPPED * bias) * spec.sizes.val))
    for member in (*ledger.measuring.values(), *ledger.queued.values()):
        if (rows := member.prefix["val"]) >= fewest:
            scores = ledger.scale.values(member.outcomes, first_rows("val", rows))
            error = pstdev([*scores, *ledger.extremes]) / sqrt(rows)
            if fmean(scores) - _SURE * (1 - bias) * error >= target - ROUNDING:
                return member
    return None


def out_of_rounds(ledger: Ledger) -> Stop | None:
    search, rounds = ledger.spec.search, ledger.spec.limits.max_rounds
    fewest = min(ledger.proposed[island] for island in range(search.islands))
    return Stop("max_rounds") if rounds and fewest >= rounds * search.width else None


def out_of_means(budget: Budget, children: int) -> Stop | None:
    """Whether a limit rules out one more proposal with this many children."""
    rows = (1 + children) * budget.ledger.spec.sizes.screen
    limit = budget.lacks(rows, "search", reflections=1)
    return Stop(limit) if limit else None


def converged(ledger: Ledger) -> Stop | None:
    """It can lapse, as when a last contender sets a record."""
    if ledger.best is None:
        return None
    best = ledger.archive.quality(ledger.best, ledger.scale)
    why = governor.why_converged(ledger.epochs, best, ledger.spec, ledger.scale)
    if why and len(ledger.members) == len(ledger.seeds):
        why = "No proposal gave a child that could be tried."
    return Stop("converged", why) if why else None


def nothing_scores(ledger: Ledger) -> str | None:
    """The error, where a seed's whole screen failed and no evaluation has ever succeeded."""
    if ledger.successes or all(seed.missing(seed.entry.screen) for seed in ledger.seeds):
        return None
    return f"every evaluation failed. The first:\n{ledger.failures[0].error}"
