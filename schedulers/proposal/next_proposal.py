"""What an island proposes next: the strategy and its parents."""

from random import Random
from typing import NamedTuple

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import COMPRESSION, INDUCTION, MERGE, TEMPERATURE
from evofleet.schedulers.proposal import parent_selection, strategy_selection

_COMPRESSIONS_A_PARENT = 2


class ProposalRequest(NamedTuple):
    island: int
    strategy: str
    parents: list[CandidateState]  # the gate compares the child with the first
    children: int = 1


def next_order(
    state: RunState,
    leaders: list[CandidateState],
    estimate: dict[CandidateState, float],
    rng: Random,
) -> ProposalRequest | None:
    """For the island that has had the fewest. A drawn parent gets `mutations` in a row."""
    search, options = state.spec.search, state.spec.proposing
    island = min(range(search.islands), key=state.proposals.by_island.__getitem__)
    local = [candidate for candidate in leaders if island in candidate.islands]
    if not local and state.baseline:  # nothing of its own has ever scored
        local = leaders
    if not local:
        return None
    if state.proposals.by_island[island] % search.mutations:
        parent = state.population.by_id[state.proposals.last_parent[island]]
    elif periodic := _periodic(state, island, local):
        return periodic
    else:
        parent = parent_selection.draw(state, local, estimate, rng)
    strategy = strategy_selection.choose(state, _strategies(state, parent), rng)
    mates = parent_selection.mates(parent, local, options.mates)
    return ProposalRequest(island, strategy, [parent, *mates], options.children)


def parting_compression(state: RunState) -> ProposalRequest | None:
    """For a best prompt that would else end the run without a try at shortening it."""
    best = state.best
    if not state.spec.proposing.compress_every or best is None or best.proposals[COMPRESSION]:
        return None
    return (
        None if best.strategy == COMPRESSION else ProposalRequest(best.island, COMPRESSION, [best])
    )


def _periodic(
    state: RunState, island: int, leaders: list[CandidateState]
) -> ProposalRequest | None:
    options = state.spec.proposing
    now = state.proposals.by_island[island] // state.spec.search.width + 1

    def is_due(strategy: str, period: int) -> bool:
        return 0 < period <= now - state.proposals.last_round[island, strategy]

    if is_due(MERGE, options.merge_every) and (
        pair := parent_selection.pair_to_merge(state, leaders)
    ):
        return ProposalRequest(island, MERGE, list(pair))
    if is_due(COMPRESSION, options.compress_every):
        # Only a full score can show that a variant is as good. A seed is soon overtaken.
        top = next((candidate for candidate in leaders if candidate.status == "archived"), None)
        if top and not top.is_seed and top.proposals[COMPRESSION] < _COMPRESSIONS_A_PARENT:
            return ProposalRequest(island, COMPRESSION, [top])
    return None


def _strategies(state: RunState, parent: CandidateState) -> tuple[str, ...]:
    candidate, spec = parent.content, state.spec
    if not candidate.text and not spec.scoring.is_evaluator:
        return (INDUCTION,)
    explores = candidate.temperature is not None and state.lifecycle.takes_temperature
    return spec.proposing.strategies + (
        (TEMPERATURE,) if explores and not spec.search.staged else ()
    )
