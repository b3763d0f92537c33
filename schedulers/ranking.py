"""How good each candidate looks so far. This steers effort; it is never reported as a score."""

from itertools import islice

from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member

TOP = 3  # leaders that share an island's proposals

_PRIOR_ROWS, _OFFSET_PRIOR_ROWS = 15, 60
_READY_SHARE = 0.7
# A worked example is paid for in every later request. Unless it earns this much of the scale, a
# prompt without it is the better parent; else useless examples ride along to the result.
_EXAMPLE_RENT = 0.01
_MOMENTUM, _GENERATIONS = 0.1, 2


def train_offset(ledger: Ledger) -> float:
    """What to add to a train score to make it like a val score, as the archive shows.

    Without it, a harder or easier train set would decide between candidates that have met val and
    those that have not.
    """
    total, rows, scale = 0.0, _OFFSET_PRIOR_ROWS, ledger.scale
    for member in ledger.archive.members:
        met = member.train_rows
        total += len(met) * ledger.archive.quality(member, scale)
        total -= sum(scale.values(member.outcomes, met))
        rows += len(met)
    return total / rows


def estimates(ledger: Ledger) -> dict[Member, float]:
    """Each candidate's mean over train and val, pulled towards its parent's estimate.

    The pull weighs as much as 15 rows, so that a lucky screen alone does not make a leader.
    """
    estimate, offset = dict[Member, float](), train_offset(ledger)
    prior = _PRIOR_ROWS if not ledger.spec.one_problem else ledger.spec.sizes.val.bit_length() - 1
    for member in ledger.members.values():  # parents come before their children
        mean, rows = member.mean(ledger.scale, offset), member.scored + member.failed
        if member.parent is not None:
            mean += (estimate[member.parent] - mean) * (prior / (rows + prior) if rows else 1)
        estimate[member] = mean
    return estimate


def leaders(estimate: dict[Member, float], span: float) -> list[Member]:
    """The candidates that can be parents, best first. None waits for its screen's stragglers.

    A lineage that improved lately goes ahead of an equal one that did not.
    """

    def priority(member: Member) -> float:
        ancestor = [member, *islice(member.lineage(), _GENERATIONS)][-1]
        momentum = max(0, estimate[member] - estimate[ancestor])
        rent = _EXAMPLE_RENT * span * len(member.entry.candidate.examples)
        return estimate[member] + _MOMENTUM * momentum - rent

    ready = [member for member in estimate if member.status != "pruned" and _screened(member)]
    return sorted(ready, key=priority, reverse=True)


def _screened(member: Member) -> bool:
    return member.scored > 0 and len(member.train_rows) >= _READY_SHARE * len(member.entry.screen)
