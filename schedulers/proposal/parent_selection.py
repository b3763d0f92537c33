"""Which candidates an island breeds from. Each function takes its leaders, best first."""

from itertools import combinations, islice
from random import Random

from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import MERGE
from evofleet.schedulers.allocation.ladder.forced_promotion import idle_rounds
from evofleet.schedulers.proposal.score_estimates import TOP

_EXPLORE_AFTER, _EXPLORE_SHARE = 3, 0.3
_REACH = 0.15  # of the scale
_FLAT_AFTER = 12  # children
_MERGE_POOL = 6


def draw(
    state: RunState,
    leaders: list[CandidateState],
    estimate: dict[CandidateState, float],
    rng: Random,
) -> CandidateState:
    """One of the top few, if it is within reach of the first.

    Once they stall, the frontiers and the best of each cell of the grid get turns too.
    """
    stalled = idle_rounds(state, state.spec.sizes.last_rung) >= _EXPLORE_AFTER
    if stalled and state.best and rng.random() < _EXPLORE_SHARE:
        odds = dict.fromkeys({m.cell: m for m in reversed(leaders)}.values(), 1)
        elites = state.archive.part(state.archive.elites)
        odds |= dict.fromkeys(elites.length_frontier(), 1)
        odds |= elites.example_frontier()
        if local := [m for m in leaders if m in odds and not is_flat(m)]:
            return rng.choices(local, [odds[candidate] for candidate in local])[0]
    floor = estimate[leaders[0]] - _REACH * state.score_range.span
    lively = (m for m in leaders if m is leaders[0] or (estimate[m] >= floor and not is_flat(m)))
    return rng.choice(list(islice(lively, state.spec.search.leaders)))


def is_flat(candidate: CandidateState) -> bool:
    """None of its last dozen children gained on it."""
    latest = candidate.children[-_FLAT_AFTER:]
    hopeful = (
        isinstance(child, CandidateState)
        and (child.verdict is None or (child.minibatch_gain or 0) > 0)
        for child in latest
    )
    return len(latest) == _FLAT_AFTER and not any(hopeful)


def mates(
    parent: CandidateState, leaders: list[CandidateState], wanted: int
) -> list[CandidateState]:
    """The best candidates whose texts differ from the parent's and from each other's."""
    by_text: dict[str, CandidateState] = {}
    for candidate in (parent, *leaders[: TOP + wanted]):
        if candidate is parent or candidate.content.text:
            by_text.setdefault(candidate.content.text, candidate)
    return list(by_text.values())[1 : 1 + wanted]


def pair_to_merge(
    state: RunState, leaders: list[CandidateState]
) -> tuple[CandidateState, CandidateState] | None:
    """The untried pair that each win the most rows from the other; the better one comes first."""
    wins = {
        (a, b): min(_wins(state, a, b), _wins(state, b, a))
        for a, b in combinations(leaders[:_MERGE_POOL], 2)
        if (MERGE, frozenset((a.id, b.id))) not in state.proposals.combined
        and _can_combine(state, a, b)
    }
    return max((pair for pair in wins if wins[pair]), key=wins.__getitem__, default=None)


def _can_combine(state: RunState, a: CandidateState, b: CandidateState) -> bool:
    """An ancestor has little to give that its descendant was not already offered."""
    first, second = a.content, b.content
    texts_differ = first.text != second.text and state.spec.reflection_model is not None
    adds_examples = not set(second.examples) <= set(first.examples)
    return (texts_differ or adds_examples) and a not in b.lineage() and b not in a.lineage()


def _wins(state: RunState, winner: CandidateState, loser: CandidateState) -> int:
    shared = (row for row in winner.outcomes.keys() & loser.outcomes if split_of(row) != "test")
    value = state.score_range.value
    return sum(
        value(winner.outcomes[row]) > value(loser.outcomes[row])
        for row in answered(shared, winner, loser)
    )
