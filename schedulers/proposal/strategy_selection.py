"""A bandit that picks the strategy for the next proposal."""

from collections.abc import Sequence
from math import sqrt
from random import Random

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import Usage
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING


def choose(state: RunState, names: Sequence[str], rng: Random) -> str:
    """Try each strategy once, then draw one with odds of its yield squared.

    Where `rule_share` is set, that first decides between the strategies that cost no call and
    the others.
    """
    if (share := state.spec.proposing.rule_share) is not None:
        by_rule = rng.random() < share
        names = [name for name in names if traits_of(name).calls_model != by_rule] or names
    if untried := [name for name in names if not state.proposals.strategies[name].proposals]:
        return untried[0]
    return rng.choices(names, [yield_of(state, name) ** 2 for name in names])[0]


def yield_of(state: RunState, name: str) -> float:
    """Return what a proposal of this strategy gains, for each evaluation that it costs.

    A proposal without a child costs a minibatch too, as it took a child's turn.
    """
    stats, minibatch = state.proposals.strategies[name], state.spec.sizes.minibatch
    latest = stats.children[-TUNING.latest_gains :]
    scale = len(stats.children) / len(latest) if latest else 0
    gained = scale * sum(map(_gain, latest)) / state.observed_range.span
    rows: float = minibatch * stats.proposals
    if state.spec.ladder.is_sequential:  # a fixed ladder gives val its share whoever proposes
        rows += scale * sum(_rows(child, state.evaluations.usage) for child in latest)
    else:
        rows = max(rows, scale * sum(len(child.minibatch) for child in latest))
    # The prior's proposals cost what the real ones did, or an expensive strategy would look cheap.
    each = (rows + _in_evaluations(stats.usage, state.evaluations.usage)) / stats.proposals
    prior = traits_of(name).prior_gain * TUNING.prior_proposals
    return (prior + gained) / (each * (TUNING.prior_proposals + stats.proposals))


def _gain(child: CandidateState) -> float:
    """Return its lead over its parent beyond luck, shrunk where they share few rows.

    A loss counts as nothing, since such a child is only pruned.
    """
    luck = TUNING.lucky_errors * sqrt(child.lead_squares)
    return max(0, child.lead - luck) / (child.paired + TUNING.paired_prior_rows)


def _rows(child: CandidateState, evaluations: Usage) -> float:
    """Count its evaluations as average ones, since a longer prompt's take more tokens."""
    if child.tokens:
        return child.tokens / evaluations.tokens * evaluations.calls
    return len(child.outcomes)


def _in_evaluations(calls: Usage, evaluations: Usage) -> float:
    """Convert a strategy's own calls to evaluations, by dollars or else by tokens."""
    if calls.cost and evaluations.cost:
        return calls.cost / evaluations.cost * evaluations.calls
    if calls.tokens and evaluations.tokens:
        return calls.tokens / evaluations.tokens * evaluations.calls
    return TUNING.unpriced_call_evals * calls.calls
