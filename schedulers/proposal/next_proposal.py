"""What an island proposes next: the strategy and its parents."""

from collections.abc import Callable, Mapping
from random import Random
from typing import NamedTuple

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.lifecycle import Lifecycle
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import builtins_with, traits_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.proposal import parent_selection, strategy_selection


class ProposalRequest(NamedTuple):
    island: int
    strategy: str
    parents: list[CandidateState]  # the gate compares the child with the first
    children: int = 1


def next_request(
    state: RunState,
    leaders: list[CandidateState],
    estimates: Mapping[CandidateState, float],
    references_for: Callable[[CandidateState], list[CandidateState]],
    is_rival: Callable[[CandidateState, CandidateState], bool],
    rng: Random,
) -> ProposalRequest | None:
    """Return the next proposal of the island that has had the fewest, if it has a parent.

    A drawn parent gets `mutations` proposals in a row.
    """
    search, options, proposals = state.spec.search, state.spec.proposing, state.proposals
    island = min(range(search.islands), key=proposals.by_island.__getitem__)
    local = [candidate for candidate in leaders if island in candidate.islands]
    if not local and state.baseline:  # nothing of its own has ever scored
        local = leaders
    if not local:
        return None
    if proposals.by_island[island] % search.mutations:
        parent = state.population.by_id[proposals.last_parent[island]]
    elif due := _rebase(state, island, local[0], references_for) or _periodic(state, island, local):
        return due
    else:
        parent = parent_selection.draw(state, local, estimates, is_rival, rng)
    names = _strategies(state.spec, state.lifecycle, parent)
    strategy = strategy_selection.choose(state, names, rng)
    offered = [
        each for each in references_for(parent) if local is leaders or island in each.islands
    ]
    references = parent_selection.references(parent, offered, options.mates)
    return ProposalRequest(island, strategy, [parent, *references], options.children)


def shortening(spec: Spec) -> str | None:
    """Return the strategy that makes shorter variants, if the run uses one."""
    in_use = builtins_with(lambda traits: traits.shortens and traits.period(spec.proposing))
    return next(iter(in_use), None)


def final_shortening(spec: Spec, best: CandidateState | None) -> ProposalRequest | None:
    """Return a proposal to shorten the best, if the run would otherwise end without a try."""
    strategy = shortening(spec)
    if not (strategy and best) or best.proposals[strategy] or best.strategy == strategy:
        return None
    return ProposalRequest(best.island, strategy, [best])


def _rebase(
    state: RunState,
    island: int,
    leader: CandidateState,
    references_for: Callable[[CandidateState], list[CandidateState]],
) -> ProposalRequest | None:
    """Return a proposal that gives the leader a useful edit that it lacks, if one applies."""
    (strategy,) = builtins_with(lambda traits: traits.parents == "edit")
    helpful = (each for each in references_for(leader) if island in each.islands)
    parents = parent_selection.edit_to_rebase(state, strategy, leader, helpful)
    return ProposalRequest(island, strategy, parents) if parents else None


def _periodic(
    state: RunState, island: int, leaders: list[CandidateState]
) -> ProposalRequest | None:
    """Return the first scheduled strategy that is due and has the parents that it needs."""
    spec, proposals = state.spec, state.proposals
    now = proposals.by_island[island] // spec.search.width + 1
    for strategy in builtins_with(lambda traits: traits.period(spec.proposing)):
        traits = traits_of(strategy)
        if traits.period(spec.proposing) > now - proposals.last_round[island, strategy]:
            continue
        if traits.parents == "pair":
            parents = parent_selection.complementary_pair(state, strategy, leaders)
        else:
            parents = _best_to_vary(strategy, leaders)
        if parents:
            return ProposalRequest(island, strategy, parents)
    return None


def _best_to_vary(strategy: str, leaders: list[CandidateState]) -> list[CandidateState]:
    """Return the best fully scored child, as only a full score shows that a variant is as good."""
    top = next((each for each in leaders if each.status == "archived"), None)
    is_fit = top and not top.is_seed and top.proposals[strategy] < TUNING.variants_per_parent
    return [top] if top and is_fit else []


def _strategies(spec: Spec, lifecycle: Lifecycle, parent: CandidateState) -> tuple[str, ...]:
    content = parent.content
    if not content.text and not spec.scoring.is_evaluator:
        return builtins_with(lambda traits: traits.needs_no_text)
    explores = content.temperature is not None and lifecycle.takes_temperature
    if not explores or spec.search.staged:
        return spec.proposing.strategies
    return spec.proposing.strategies + builtins_with(lambda traits: traits.varies_temperature)
