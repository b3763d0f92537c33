"""A bandit that picks the strategy for the next proposal."""

from collections.abc import Sequence
from math import sqrt
from random import Random
from statistics import fmean

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.proposal_stats import ProposalStats, StrategyStats
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING


def choose(
    spec: Spec,
    proposals: ProposalStats,
    evaluations: EvaluationStats,
    names: Sequence[str],
    rng: Random,
) -> str:
    """Try each strategy once, then draw one with odds of its yield squared.

    Where `rule_share` is set, that first decides between the strategies that cost no call and
    the others.
    """
    if (share := spec.proposing.rule_share) is not None:
        by_rule = rng.random() < share
        names = [name for name in names if traits_of(name).calls_model != by_rule] or names
    if untried := [name for name in names if not proposals.strategies[name].proposals]:
        return untried[0]
    yields = [_yield(name, proposals.strategies[name], evaluations, spec) for name in names]
    return rng.choices(names, [each**2 for each in yields])[0]


def _yield(name: str, stats: StrategyStats, evaluations: EvaluationStats, spec: Spec) -> float:
    """Return the gain that its children showed on their minibatches beyond luck, by its cost.

    Cost is in evaluations: the minibatches' rows, and its own calls at their price in dollars or
    else in tokens. A proposal without a child counts for a minibatch, as it took a child's turn.
    """
    minibatch, span = spec.sizes.screen, evaluations.score_range.span
    luck, latest = TUNING.minibatch_luck / sqrt(minibatch), stats.gains[-TUNING.latest_gains :]
    gained = len(stats.gains) * fmean(max(0, gain / span - luck) for gain in latest or [0])
    own, rows = stats.usage, evaluations.usage
    if own.cost and rows.cost:
        calls = own.cost / rows.cost * rows.calls
    elif own.tokens and rows.tokens:
        calls = own.tokens / rows.tokens * rows.calls
    else:
        calls = TUNING.unpriced_call_evals * own.calls
    # The prior's proposals cost what the real ones did, or an expensive strategy would look cheap.
    each = (max(stats.rows, minibatch * stats.proposals) + calls) / max(1, stats.proposals)
    prior = traits_of(name).prior_gain * TUNING.prior_proposals
    return (prior + gained) / ((each or minibatch) * (TUNING.prior_proposals + stats.proposals))
