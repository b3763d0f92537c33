"""Which candidates an island takes as parents. Each function takes its leaders, best first."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, islice
from math import sqrt
from random import Random

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.strategies import traits_of
from evofleet.pipelines.strategies.rebase import rebased_child
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.stagnation import idle_rounds


def draw(
    state: RunState,
    leaders: list[CandidateState],
    estimates: Mapping[CandidateState, float],
    is_rival: Callable[[CandidateState, CandidateState], bool],
    rng: Random,
) -> CandidateState:
    """Draw one of the top few, if it may be as good as the first.

    Once they stall, the frontiers and the best of each cell of the diversity grid get turns too.
    """
    stalled = idle_rounds(state, state.spec.sizes.last_rung) >= TUNING.explore_after_rounds
    if stalled and state.best and rng.random() < TUNING.explore_share:
        odds = dict.fromkeys({each.cell: each for each in reversed(leaders)}.values(), 1)
        elites = state.archive.part(state.archive.elites)
        odds |= dict.fromkeys(elites.length_frontier(), 1)
        odds |= elites.example_frontier()
        if local := [each for each in leaders if each in odds and not is_flat(each)]:
            return rng.choices(local, [odds[candidate] for candidate in local])[0]
    floor = estimates[leaders[0]] - TUNING.parent_reach * state.observed_range.span
    promising = (
        each
        for each in leaders
        if each is leaders[0]
        or (estimates[each] >= floor and not is_flat(each) and is_rival(each, leaders[0]))
    )
    return rng.choice(list(islice(promising, state.spec.search.leaders)))


def is_flat(candidate: CandidateState) -> bool:
    """Return whether none of a candidate's last `flat_after_children` children gained on it."""
    latest = candidate.children[-TUNING.flat_after_children :]
    hopeful = (
        isinstance(child, CandidateState)
        and (child.verdict is None or (child.minibatch_gain or 0) > 0)
        for child in latest
    )
    return len(latest) == TUNING.flat_after_children and not any(hopeful)


def references(
    parent: CandidateState, leaders: list[CandidateState], wanted: int
) -> list[CandidateState]:
    """Return the best candidates whose texts differ from the parent's and from each other's."""
    by_text: dict[str, CandidateState] = {}
    for candidate in (parent, *leaders[: TUNING.validated_leaders + wanted]):
        if candidate is parent or candidate.content.text:
            by_text.setdefault(candidate.content.text, candidate)
    return list(by_text.values())[1 : 1 + wanted]


def inherited(candidate: CandidateState) -> set[str]:
    """Return the ids of those whose edits it has: its line, and all that was rebased onto it."""
    line = [candidate, *candidate.lineage()]
    rebased = (each for each in line if traits_of(each.strategy).parents == "edit")
    return {*(each.id for each in line), *(each.record.parents[1] for each in rebased)}


def edit_to_rebase(
    state: RunState, strategy: str, leader: CandidateState, helpful: Iterable[CandidateState]
) -> list[CandidateState]:
    """Return the leader, the first `helpful` child whose edit applies to it, and that one's parent.

    An edit is tried on one line of descent only once. If it helps there too, the child that this
    gave can pass it on.
    """
    line = [leader, *islice(leader.lineage(), TUNING.earlier_ancestors)]
    for child in islice(helpful, TUNING.reference_window):
        base = child.parent
        is_edit = traits_of(child.strategy).reflects or child.strategy == strategy
        if not (base and is_edit and _has_gained(state.spec, child)) or child in line:
            continue
        tried = ((strategy, frozenset((each.id, child.id, base.id))) for each in line)
        if state.proposals.combined.isdisjoint(tried):
            result = rebased_child(base.content, child.content, leader.content)
            if result and result.id not in state.population.by_id:
                return [leader, child, base]
    return []


def _has_gained(spec: Spec, child: CandidateState) -> bool:
    errors = 0 if spec.one_problem else TUNING.rebase_errors
    return child.lead > errors * sqrt(child.lead_squares)


def complementary_pair(
    state: RunState, strategy: str, leaders: list[CandidateState]
) -> list[CandidateState]:
    """Return the untried pair that each win the most rows from the other, the better one first."""
    wins = {
        (a, b): _fewer_wins(a, b, state.score_range.low)
        for a, b in combinations(leaders[: TUNING.merge_pool], 2)
        if (strategy, frozenset((a.id, b.id))) not in state.proposals.combined
        and _can_combine(state.spec, a, b)
    }
    return list(max((pair for pair in wins if wins[pair]), key=wins.__getitem__, default=()))


def _fewer_wins(a: CandidateState, b: CandidateState, lowest: float) -> int:
    rows = (row for row in a.outcomes if split_of(row) != "test")
    pair = compare(a.outcomes, b.outcomes, rows, failure_score=lowest)
    return min(len(pair.wins), len(pair.losses))


def _can_combine(spec: Spec, a: CandidateState, b: CandidateState) -> bool:
    """Return whether the two differ and neither descends from the other.

    An ancestor has little to give that its descendant was not already offered.
    """
    first, second = a.content, b.content
    texts_differ = first.text != second.text and spec.reflection_model is not None
    adds_examples = not set(second.examples) <= set(first.examples)
    return (texts_differ or adds_examples) and a not in b.lineage() and b not in a.lineage()
