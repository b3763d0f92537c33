"""Stagnation guards. Rounds overlap, so they count the proposals that have ended."""

from bisect import bisect_left

from evofleet.pipelines.facts import Judged
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member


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
        if idle_rounds(ledger, rung) < ledger.spec.search.force_after:
            continue
        stuck = [m for m in estimate if m.rung == rung and m.status in ("queued", "pruned")]
        if stuck:
            best = max(stuck, key=estimate.__getitem__)
            return Judged(candidate=best.id, rung=rung, verdict="forced")
    return None


def converged(ledger: Ledger) -> bool:
    return idle_rounds(ledger, ledger.spec.sizes.last_rung) >= ledger.spec.search.converge_after
