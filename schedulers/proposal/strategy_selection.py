"""Which strategy makes the next proposal."""

from collections.abc import Sequence
from math import sqrt
from random import Random
from statistics import fmean

from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import BUILTINS, costs_no_call

_PRIOR_PROPOSALS, _LATEST = 2, 100
_USERS_PRIOR = 0.04
_LUCK = 0.6  # what a screen's gain owes to chance, times the root of its rows
_CALL = 4  # evaluations that a call counts for, where its price cannot be compared with theirs


def choose(state: RunState, names: Sequence[str], rng: Random) -> str:
    """Each is tried once, then drawn with odds of its yield squared.

    Where `rule_share` is set, that first decides between the strategies that cost no call and
    the others.
    """
    if (share := state.spec.proposing.rule_share) is not None:
        by_rule = rng.random() < share
        names = [name for name in names if costs_no_call(name) == by_rule] or names
    if untried := [name for name in names if not state.proposals.strategies[name].proposals]:
        return untried[0]
    return rng.choices(names, [yield_of(state, name) ** 2 for name in names])[0]


def yield_of(state: RunState, name: str) -> float:
    """The gain that its children showed on their screens beyond luck, for what they all cost.

    Cost is in evaluations: the screens' rows, and its own calls at their price in dollars or else
    in tokens. A proposal without a child counts for a screen, since it took a child's turn.
    """
    tally, screen = state.proposals.strategies[name], state.spec.sizes.screen
    luck, latest = _LUCK / sqrt(screen), tally.gains[-_LATEST:] or [0]
    gained = len(tally.gains) * fmean(
        max(0, gain / state.score_range.span - luck) for gain in latest
    )
    prior = BUILTINS[name].prior if name in BUILTINS else _USERS_PRIOR
    used, evaluations = tally.usage, state.evaluations.usage
    if used.cost and evaluations.cost:
        calls = used.cost / evaluations.cost * evaluations.calls
    elif used.tokens and evaluations.tokens:
        calls = used.tokens / evaluations.tokens * evaluations.calls
    else:
        calls = _CALL * used.calls
    # The prior's proposals cost what the real ones did, or a dear strategy would look cheap.
    each = (max(tally.rows, screen * tally.proposals) + calls) / max(1, tally.proposals) or screen
    return (prior * _PRIOR_PROPOSALS + gained) / (each * (_PRIOR_PROPOSALS + tally.proposals))
