"""The islands' queues: who leaves them for a val rung, and who is dropped from them."""

from collections import Counter
from itertools import islice

from evofleet.pipelines.facts import Judged
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.strategies import COMPRESSION, TEMPERATURE
from evofleet.schedulers.budget import Budget
from evofleet.schedulers.ranking import TOP

# Val rows admitted for each train row. Val only confirms; train rows are what the search runs on.
# With a target it gets fewer, as those that may reach the target do not wait for their turn.
_VERIFY_RATIO, _VERIFY_RATIO_TO_A_TARGET = 0.4, 0.06
_THRIFTY_MARGIN = 0.02  # of the scale, as a leader's estimate flatters it


def next_up(
    ledger: Ledger,
    budget: Budget,
    leaders: list[Member],
    estimate: dict[Member, float],
    search_over: bool,
) -> Member | None:
    """The best queued candidate that is worth its val rows, if it can be finished."""
    if ledger.baseline is None or ledger.best is None:
        return None
    for place, member in enumerate(leaders):
        ahead = estimate[member] > estimate[ledger.best]
        if member.status != "queued" or not (ahead or _is_owed_val(ledger, member)):
            continue
        could_win = ahead and place < TOP
        due = _is_owed_val(ledger, member) or (
            could_win and (search_over or _val_is_due(ledger, estimate[member]))
        )
        # What was held back pays for one candidate: the leader, once all else is known.
        is_last = (ahead or is_variant(ledger, member)) and search_over and not ledger.jobs
        if not (due or is_last):
            continue
        rows = ledger.spec.sizes.val - member.prefix["val"]
        can_spare = budget.lacks(rows, "search") in (None, "max_seconds")
        if (due if can_spare else is_last) and not budget.lacks(rows, "verify"):
            return member
    return None


def to_finish(
    ledger: Ledger, budget: Budget, leaders: list[Member], estimate: dict[Member, float]
) -> list[Member]:
    """Of the leaders ahead of the best: those begun, then the first that can be finished."""
    if ledger.best is None or "verify" in ledger.starved:
        return []
    screened = (m for m in leaders if m.parent and m.rung and m.status != "archived")
    ahead = [member for member in screened if estimate[member] > estimate[ledger.best]]
    begun = {job.candidate for job in ledger.jobs.values() if job.looks_ahead}
    val = ledger.spec.sizes.val
    fits = (member for member in ahead if not budget.lacks(val - member.prefix["val"], "verify"))
    return [*(member for member in ahead if member.id in begun), *islice(fits, 1)]


def overflow(ledger: Ledger, leaders: list[Member]) -> Judged | None:
    """Drops the last in a queue that is past its limit."""
    limit = ledger.spec.ladder.queue_limit
    if len(ledger.queued) <= limit:
        return None
    queued = [member for member in leaders if member.status == "queued" and not member.is_seed]
    lengths = Counter(member.entry.island for member in queued)
    for member in reversed(queued):
        if lengths[member.entry.island] > limit:
            return Judged(candidate=member.id, rung=member.rung, verdict="pruned", by="queue")
    return None


def is_variant(ledger: Ledger, member: Member) -> bool:
    """A shorter text or a finalist's temperature: it is wanted whether or not it gains."""
    strategy = member.entry.strategy
    return strategy == COMPRESSION or (strategy == TEMPERATURE and bool(ledger.finalists))


def _is_owed_val(ledger: Ledger, member: Member) -> bool:
    """Whether it is measured even if it is no leader."""
    return (
        (member.verdict is not None and member.verdict.verdict == "forced")
        or is_variant(ledger, member)
        or ledger.spec.ladder.ladder == "none"
    )


def _val_is_due(ledger: Ledger, estimate: float) -> bool:
    admitted, target = ledger.admitted_rows, ledger.spec.limits.target
    if ledger.spec.search.preset == "thrifty":
        if any(other.rung for other in ledger.measuring.values()):
            return False
        if target is not None:
            return estimate >= target + _THRIFTY_MARGIN * ledger.scale.span
    ratio = _VERIFY_RATIO if target is None else _VERIFY_RATIO_TO_A_TARGET
    urgent = target is not None and estimate >= target
    return urgent or admitted["verify"] <= ratio * admitted["search"]
