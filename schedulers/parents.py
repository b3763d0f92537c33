"""Which candidates an island breeds from. Each function takes its leaders, best first."""

from itertools import combinations, islice
from random import Random

from evofleet.pipelines.examples import split_of
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member, answered
from evofleet.pipelines.strategies import MERGE
from evofleet.schedulers.guards import idle_rounds
from evofleet.schedulers.ranking import TOP

_EXPLORE_AFTER, _EXPLORE_SHARE = 3, 0.3
_REACH = 0.15  # of the scale
_FLAT_AFTER = 12  # children
_MERGE_POOL = 6


def draw(
    ledger: Ledger, leaders: list[Member], estimate: dict[Member, float], rng: Random
) -> Member:
    """One of the top few, if it is within reach of the first.

    Once they stall, the frontiers and the best of each cell of the grid get turns too.
    """
    stalled = idle_rounds(ledger, ledger.spec.sizes.last_rung) >= _EXPLORE_AFTER
    if stalled and ledger.best and rng.random() < _EXPLORE_SHARE:
        odds = dict.fromkeys({m.cell: m for m in reversed(leaders)}.values(), 1)
        elites = ledger.archive.part(ledger.archive.elites)
        odds |= dict.fromkeys(elites.length_frontier(ledger.scale), 1)
        odds |= elites.example_frontier(ledger.scale)
        if local := [m for m in leaders if m in odds and not is_flat(m)]:
            return rng.choices(local, [odds[member] for member in local])[0]
    floor = estimate[leaders[0]] - _REACH * ledger.scale.span
    lively = (m for m in leaders if m is leaders[0] or (estimate[m] >= floor and not is_flat(m)))
    return rng.choice(list(islice(lively, ledger.spec.search.leaders)))


def is_flat(member: Member) -> bool:
    """None of its last dozen children gained on it."""
    latest = member.children[-_FLAT_AFTER:]
    hopeful = (
        isinstance(child, Member) and (child.verdict is None or (child.screen_gain or 0) > 0)
        for child in latest
    )
    return len(latest) == _FLAT_AFTER and not any(hopeful)


def mates(parent: Member, leaders: list[Member], wanted: int) -> list[Member]:
    """The best candidates whose texts differ from the parent's and from each other's."""
    by_text: dict[str, Member] = {}
    for member in (parent, *leaders[: TOP + wanted]):
        if member is parent or member.entry.candidate.text:
            by_text.setdefault(member.entry.candidate.text, member)
    return list(by_text.values())[1 : 1 + wanted]


def pair_to_merge(ledger: Ledger, leaders: list[Member]) -> tuple[Member, Member] | None:
    """The untried pair that each win the most rows from the other; the better one comes first."""
    wins = {
        (a, b): min(_wins(ledger, a, b), _wins(ledger, b, a))
        for a, b in combinations(leaders[:_MERGE_POOL], 2)
        if (MERGE, frozenset((a.id, b.id))) not in ledger.tallies.combined
        and _can_combine(ledger, a, b)
    }
    return max((pair for pair in wins if wins[pair]), key=wins.__getitem__, default=None)


def _can_combine(ledger: Ledger, a: Member, b: Member) -> bool:
    """An ancestor has little to give that its descendant was not already offered."""
    first, second = a.entry.candidate, b.entry.candidate
    texts_differ = first.text != second.text and ledger.spec.reflection_model is not None
    adds_examples = not set(second.examples) <= set(first.examples)
    return (texts_differ or adds_examples) and a not in b.lineage() and b not in a.lineage()


def _wins(ledger: Ledger, winner: Member, loser: Member) -> int:
    shared = (row for row in winner.outcomes.keys() & loser.outcomes if split_of(row) != "test")
    value = ledger.scale.value
    return sum(
        value(winner.outcomes[row]) > value(loser.outcomes[row])
        for row in answered(shared, winner, loser)
    )
