"""The rules that end a search."""

from evofleet.pipelines.facts import StopReason
from evofleet.pipelines.ledger import Ledger
from evofleet.schedulers import guards
from evofleet.schedulers.budget import Budget

_ROUNDING = 1e-9


def goal_reached(ledger: Ledger) -> StopReason | None:
    """Only a score over all of val reaches a goal."""
    if ledger.best is None:
        return None
    quality, target = ledger.archive.quality(ledger.best, ledger.scale), ledger.spec.limits.target
    if target is not None and quality >= target - _ROUNDING:
        return "target"
    return "perfect" if ledger.spec.scoring.bounded and quality == 1 else None


def search_over(ledger: Ledger, budget: Budget) -> StopReason | None:
    """Why nothing more may be proposed. It can lapse, as when a last contender sets a record."""
    spec = ledger.spec
    fewest = min(ledger.proposed[island] for island in range(spec.search.islands))
    if spec.limits.max_rounds and fewest >= spec.limits.max_rounds * spec.search.width:
        return "max_rounds"
    if guards.converged(ledger):
        return "converged"
    return budget.lacks(2 * spec.sizes.screen, "search", reflections=1)


def nothing_scores(ledger: Ledger) -> str | None:
    """The error, where a seed's whole screen failed and no evaluation has ever succeeded."""
    if ledger.successes or all(seed.missing(seed.entry.screen) for seed in ledger.seeds):
        return None
    return f"every evaluation failed. The first:\n{ledger.failures[0].error}"
