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
        stuck = [m for m in latest if m.rung == rung and _was_stopped_by_the_gate(m)]
        if ledger.spec.limits.target is None:  # with one, they wait on purpose until they near it
            stuck += [m for m in ledger.queued.values() if m.rung == rung]
        if stuck:
            best = max(stuck, key=estimate.__getitem__)
            return Judged(candidate=best.id, rung=rung, verdict="forced")
    return None


def _was_stopped_by_the_gate(member: Member) -> bool:
    """Not where it failed a rule of its own, or was dropped from a queue."""
    by_gate = member.status == "pruned" and member.verdict and member.verdict.by == "gate"
    return bool(by_gate) and member.entry.strategy not in (MERGE, COMPRESSION)
