"""Stagnation guards. Rounds overlap, so they count the proposals that have ended."""

from bisect import bisect_left

from evofleet.pipelines.facts import Judged
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.strategies import COMPRESSION, MERGE

_LATEST = 64  # of a rung's verdicts


def idle_rounds(ledger: Ledger, rung: int) -> int:
    """Whole rounds, on every island, begun and ended since `rung` last made progress.

    Progress is a candidate moving up from the rung or, on the last, a better best score.
    """
    closed, search = ledger.closed_proposals, ledger.spec.search
    since = len(closed) - bisect_left(closed, ledger.progress.get(rung, 0))
    return since // (search.width * search.islands)


def forced(ledger: Ledger, estimate: dict[Member, float]) -> Judged | None:
    """Moves up the best candidate of a rung that nothing has left for `force_after` rounds."""
    for rung in reversed(range(ledger.spec.sizes.last_rung)):
        if idle_rounds(ledger, rung) < ledger.spec.ladder.force_after:
            continue
        latest = (each.member for each in ledger.tallies.finishers[rung][-_LATEST:])
        waiting = (*latest, *ledger.queued.values())
        stuck = [m for m in waiting if m.rung == rung and _may_be_forced(m)]
        if stuck:
            best = max(stuck, key=estimate.__getitem__)
            return Judged(candidate=best.id, rung=rung, verdict="forced")
    return None


def _may_be_forced(member: Member) -> bool:
    """Not where it failed a rule of its own, or was dropped from a queue."""
    if member.status != "pruned":
        return member.status == "queued"
    by_gate = member.verdict is not None and member.verdict.by == "gate"
    return by_gate and member.entry.strategy not in (MERGE, COMPRESSION)
