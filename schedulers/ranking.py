"""How good each candidate looks so far. This steers effort; it is never reported as a score."""

from collections.abc import Iterable, Mapping
from itertools import islice, takewhile

from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member

TOP = 3  # leaders that are worth val rows

_PRIOR_ROWS, _PAIRED_PRIOR_ROWS, _OFFSET_PRIOR_ROWS = 15, 25, 60
_OFFSET_MEMBERS, _ANCESTORS = 16, 4
_READY_SHARE, _READY_ROWS = 0.5, 4  # of its screen, that a parent must have met
# A worked example is paid for in every later request. Unless it earns this much of the scale, a
# prompt without it is the better parent; else useless examples ride along to the result.
_EXAMPLE_RENT = 0.01
_MOMENTUM, _GENERATIONS = 0.1, 2


def train_offset(ledger: Ledger) -> float:
    """What to add to a train score to make it like a val score, as the latest archived show.

    Without it, a harder or easier train set would decide between candidates that have met val and
    those that have not.
    """
    total, rows, scale = 0.0, _OFFSET_PRIOR_ROWS, ledger.scale
    for member in ledger.archive.members[-_OFFSET_MEMBERS:]:
        quality = ledger.archive.quality(member, scale)
        total += (member.scored + member.failed) * (quality - member.mean(scale, 0))
        rows += len(member.train_rows)
    return total / rows


class Estimates(dict[Member, float]):
    """Each candidate's mean over train and val, worked out when it is first looked up.

    It is pulled, with the weight of 15 rows, towards its parent's estimate plus a part of its lead
    on the rows that both met. So neither a lucky nor an easy screen makes a leader.
    """

    def __init__(self, ledger: Ledger) -> None:
        spec = ledger.spec
        self._scale, self._offset = ledger.scale, train_offset(ledger)
        self._prior = spec.sizes.val.bit_length() - 1 if spec.one_problem else _PRIOR_ROWS

    def __missing__(self, member: Member) -> float:
        unknown = takewhile(lambda each: each not in self, member.lineage())
        for each in reversed([member, *islice(unknown, _ANCESTORS)]):
            mean, rows = each.mean(self._scale, self._offset), each.scored + each.failed
            if each.parent and each.parent in self:
                expected = self[each.parent] + each.lead / (each.paired + _PAIRED_PRIOR_ROWS)
                mean += (expected - mean) * (self._prior / (rows + self._prior) if rows else 1)
            self[each] = mean
        return mean


def contenders(ledger: Ledger) -> list[Member]:
    """Those that can be parents. None waits for its screen's stragglers."""
    alive = (*ledger.archive.elites, *ledger.queued.values(), *ledger.measuring.values())
    return [member for member in alive if _screened(member)]


def leaders(
    members: Iterable[Member], estimate: Mapping[Member, float], span: float
) -> list[Member]:
    """Best first. A lineage that improved lately goes ahead of an equal one that did not."""

    def priority(member: Member) -> float:
        ancestor = [member, *islice(member.lineage(), _GENERATIONS)][-1]
        momentum = max(0, estimate[member] - estimate[ancestor])
        rent = _EXAMPLE_RENT * span * len(member.entry.candidate.examples)
        return estimate[member] + _MOMENTUM * momentum - rent

    return sorted(members, key=priority, reverse=True)


def _screened(member: Member) -> bool:
    screen = len(member.entry.screen)
    enough = max(_READY_SHARE * screen, min(_READY_ROWS, screen))
    return member.scored > 0 and len(member.train_rows) >= enough
