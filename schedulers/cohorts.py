"""Cuts among those that passed the gate: a round's best improvements, or a cohort's top share."""

from math import ceil
from typing import Literal

from evofleet.pipelines.examples import first_rows
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.schedulers.queues import is_variant

Standing = Literal["kept", "waiting", "cut"]

_VAL_COHORT = 10


def standings(ledger: Ledger, search_over: bool) -> dict[Member, Standing]:
    """Of the queued children that a cut applies to."""
    if ledger.spec.search.keep is None and ledger.spec.ladder.gate != "halving":
        return {}
    return {
        member: _in_round(ledger, member, search_over)
        if member.rung == 1
        else _on_val(ledger, member)
        for member in ledger.queued.values()
        if member.verdict and member.verdict.gain is not None and not is_variant(ledger, member)
    }


def _in_round(ledger: Ledger, member: Member, search_over: bool) -> Standing:
    """The cohort is its round, ranked by each child's gain over its own parent."""
    search, ladder, island = ledger.spec.search, ledger.spec.ladder, member.entry.island
    cohort = [m for m in ledger.tallies.rounds[island, member.round] if not is_variant(ledger, m)]
    unproposed = ledger.proposed[island] < member.round * search.width and not search_over
    unborn = any(
        (job.island, job.round, job.candidate) == (island, member.round, None)
        for job in ledger.jobs.values()
    )
    unjudged = ledger.jobs and any(child.verdict is None for child in cohort)
    if unproposed or unborn or unjudged:
        return "waiting"
    quota = search.keep or len(cohort)
    if ladder.gate == "halving":
        quota = min(quota, _top(ladder.halving_share, len(cohort)))
    gains = {child: child.screen_gain for child in cohort if child.screen_gain is not None}
    improves = search.keep is None or gains[member] > 0
    best = sorted(gains, key=lambda child: -gains[child])[:quota]
    return "kept" if improves and member in best else "cut"


def _on_val(ledger: Ledger, member: Member) -> Standing:
    """Few reach val together, so the cohort is the rung's latest finishers, and none waits."""
    ladder, finishers = ledger.spec.ladder, ledger.tallies.finishers[member.rung - 1]
    if ladder.gate != "halving":
        return "kept"
    place = next(i for i in reversed(range(len(finishers))) if finishers[i].member is member)
    rows = first_rows("val", ledger.spec.sizes.rungs[member.rung - 2])
    totals = [
        sum(ledger.scale.values(each.member.outcomes, rows))
        for each in finishers[max(0, place + 1 - _VAL_COHORT) : place + 1]
        if not each.member.missing(rows)
    ]
    if member.missing(rows):
        return "waiting" if ledger.jobs else "kept"
    better = sum(total > totals[-1] for total in totals)
    return "kept" if better < _top(ladder.halving_share, len(totals)) else "cut"


def _top(share: float, size: int) -> int:
    return ceil(round(share * size, 6))
