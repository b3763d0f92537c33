"""What an island proposes next: the strategy and its parents."""

from random import Random
from typing import NamedTuple

from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member
from evofleet.pipelines.strategies import COMPRESSION, INDUCTION, MERGE, TEMPERATURE
from evofleet.schedulers import bandit, parents

_COMPRESSIONS_A_PARENT = 2


class Order(NamedTuple):
    island: int
    strategy: str
    parents: list[Member]  # the gate compares the child with the first
    children: int = 1


def next_order(
    ledger: Ledger, leaders: list[Member], estimate: dict[Member, float], rng: Random
) -> Order | None:
    """For the island that has had the fewest. A drawn parent gets `mutations` in a row."""
    search, options = ledger.spec.search, ledger.spec.proposing
    island = min(range(search.islands), key=ledger.proposed.__getitem__)
    local = [member for member in leaders if island in member.islands]
    if not local and ledger.baseline:  # nothing of its own has ever scored
        local = leaders
    if not local:
        return None
    if ledger.proposed[island] % search.mutations:
        parent = ledger.members[ledger.tallies.last_parent[island]]
    elif periodic := _periodic(ledger, island, local):
        return periodic
    else:
        parent = parents.draw(ledger, local, estimate, rng)
    strategy = bandit.choose(ledger, _strategies(ledger, parent), rng)
    mates = parents.mates(parent, local, options.mates)
    return Order(island, strategy, [parent, *mates], options.children)


def parting_compression(ledger: Ledger) -> Order | None:
    """For a best prompt that would else end the run without a try at shortening it."""
    best = ledger.best
    if not ledger.spec.proposing.compress_every or best is None or best.proposals[COMPRESSION]:
        return None
    return (
        None
        if best.entry.strategy == COMPRESSION
        else Order(best.entry.island, COMPRESSION, [best])
    )


def _periodic(ledger: Ledger, island: int, leaders: list[Member]) -> Order | None:
    options = ledger.spec.proposing
    now = ledger.proposed[island] // ledger.spec.search.width + 1

    def is_due(strategy: str, period: int) -> bool:
        return 0 < period <= now - ledger.tallies.last_round[island, strategy]

    if is_due(MERGE, options.merge_every) and (pair := parents.pair_to_merge(ledger, leaders)):
        return Order(island, MERGE, list(pair))
    if is_due(COMPRESSION, options.compress_every):
        # Only a full score can show that a variant is as good. A seed is soon overtaken.
        top = next((member for member in leaders if member.status == "archived"), None)
        if top and not top.is_seed and top.proposals[COMPRESSION] < _COMPRESSIONS_A_PARENT:
            return Order(island, COMPRESSION, [top])
    return None


def _strategies(ledger: Ledger, parent: Member) -> tuple[str, ...]:
    candidate, spec = parent.entry.candidate, ledger.spec
    if not candidate.text and not spec.scoring.is_evaluator:
        return (INDUCTION,)
    explores = candidate.temperature is not None and ledger.takes_temperature
    return spec.proposing.strategies + (
        (TEMPERATURE,) if explores and not spec.search.staged else ()
    )
