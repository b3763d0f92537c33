"""How good each candidate looks so far. This steers effort; it is never reported as a score."""

from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member

_PRIOR_ROWS = 15
_READY_SHARE = 0.7
# A worked example is paid for in every later request. Unless it earns this much of the scale, a
# prompt without it is the better parent; else useless examples ride along to the result.
_EXAMPLE_RENT = 0.01


def estimates(ledger: Ledger) -> dict[Member, float]:
    """Each candidate's mean over train and val, pulled towards its parent's estimate.

    The pull weighs as much as 15 rows, so that a lucky screen alone does not make a leader.
    """
    estimate: dict[Member, float] = {}
    for member in ledger.members.values():  # parents come before their children
        total = member.total + member.failed * ledger.scale.low
        rows = member.scored + member.failed
        if member.parent is None:
            estimate[member] = total / rows if rows else ledger.scale.low
        else:
            estimate[member] = (total + _PRIOR_ROWS * estimate[member.parent]) / (
                rows + _PRIOR_ROWS
            )
    return estimate


def leaders(estimate: dict[Member, float], span: float) -> list[Member]:
    """The candidates that can be parents, best first. None waits for its screen's stragglers."""
    ready = [member for member in estimate if member.status != "pruned" and _screened(member)]
    rent = _EXAMPLE_RENT * span
    return sorted(ready, key=lambda m: rent * len(m.entry.candidate.examples) - estimate[m])


def _screened(member: Member) -> bool:
    return member.scored > 0 and len(member.train_rows) >= _READY_SHARE * len(member.entry.screen)
