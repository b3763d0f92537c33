"""What a report adds to a result: spend, pace, yield and health checks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.reporting.schemas.report import Health, RoleSpend, Step, Yield
from evofleet.pipelines.reporting.schemas.result import Result
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.proposal_stats import ProposalStats
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.pipelines.strategies import COMPRESSION

_PRUNED = 0.6  # the least share of children that a healthy run prunes early
_MOST_REASONS = 5
_CHECKS = {
    "pruning": "Pruned at the first rung",
    "cache": "Cache hits after warm-up",
    "hypervolume": "Hypervolume rising",
    "compression": "A compressed variant kept",
    "parallelism": "Faster than in series",
}


def spend_by_role(usage: UsageCounters) -> list[RoleSpend]:
    """Return the calls, tokens and cost of each model role that made a call."""
    task_tokens = usage.tokens - usage.reflection_tokens - usage.judgement_tokens
    used = {
        "task": (usage.evals, task_tokens, usage.eval_cost),
        "reflection": (usage.reflections, usage.reflection_tokens, usage.reflection_cost),
        "judge": (usage.judgements, usage.judgement_tokens, usage.judgement_cost),
    }
    return [
        RoleSpend(
            role=role, calls=calls, tokens=tokens, cost=cost or (None if usage.unpriced else 0)
        )
        for role, (calls, tokens, cost) in used.items()
        if calls
    ]


def pace(result: Result, spec: Spec, timeline: Timeline) -> dict[str, float | None]:
    """Return the seconds to the target and to the best candidate, and the gain per second."""
    target = spec.limits.target
    times = {moment.candidate: moment.seconds for moment in timeline.moments}
    to_best = times.get(result.best.id, timeline.seconds)
    reached = (
        moment.seconds
        for moment in timeline.moments
        if target is not None and moment.best >= target - ROUNDING
    )
    gain = result.best.val.score - result.seed.val.score
    return {
        "seconds_to_target": next(reached, to_best if result.stop_reason == "target" else None),
        "seconds_to_best": to_best,
        "gain_per_second": gain / to_best if to_best else None,
    }


def yields(result: Result, state: RunState) -> list[Yield]:
    """Return each strategy's counts, and its share of the rise in the best val score.

    Each new best score is credited equally to the strategies of that candidate and of those of its
    ancestors that have not been credited yet.
    """
    gains, credited = defaultdict[str, float](float), set(state.population.seeds)
    ranked = [
        (each, state.archive.quality(each)) for each in state.archive.candidates if not each.is_seed
    ]
    records = [(state.population.by_id[result.seed.id], result.seed.val.score)]
    for candidate, quality in ranked:
        records += [(candidate, quality)] if quality > records[-1][1] else []
    for (_, before), (candidate, after) in pairwise(records):
        line = [each for each in (candidate, *candidate.lineage()) if each not in credited] or [
            candidate
        ]
        credited.update(line)
        for each in line:
            gains[each.strategy] += (after - before) / len(line)
    return [
        Yield(
            strategy=each.name,
            gain=gains[each.name],
            **each.model_dump(exclude={"name", "children"}),
        )
        for each in result.strategies
    ]


def steps_to(best: CandidateState) -> list[Step]:
    """Return the edits that led from a seed to this candidate."""
    line = [each for each in (best, *best.lineage()) if each.parent]
    return [Step(id=c.id, strategy=c.strategy, change=c.record.change) for c in reversed(line)]


def refusals(proposals: ProposalStats) -> dict[str, int]:
    """Return the commonest reasons for which a child was refused, with their counts."""
    return dict(Counter(each.detail for each in proposals.refusals).most_common(_MOST_REASONS))


def health(
    result: Result, state: RunState, timeline: Timeline, usage: UsageCounters
) -> Iterator[Health]:
    """Yield the checks of whether pruning, caching, compression and parallelism paid off, and
    whether the frontier of score against length grew.
    """
    yield pruning_health(state)
    cacheable = state.spec.task_model and timeline.warm_rows
    hits = timeline.warm_hits / timeline.warm_rows if cacheable else None
    cache = _at_least("cache", hits, 0.2, "a run asks nothing twice, so hits come from other runs")
    yield cache if timeline.hits else cache.model_copy(update={"ok": None})
    longest, lowest = state.spec.rules.max_length, state.score_range.low
    first, last = (
        e.hypervolume(lowest, longest)
        for e in (timeline.first or state.snapshot(), state.snapshot())
    )
    yield _above("hypervolume", last - first, 0, f"from {first:.3f} to {last:.3f}")
    saved, detail = None, "compress_every is not set"
    if state.spec.proposing.compress_every:
        shorter = [each for each in state.archive.candidates if each.strategy == COMPRESSION]
        saved, detail = len(shorter), "shorter variants in the archive"
    yield _above("compression", saved, 0, detail)
    series = usage.call_millis / 1000
    speedup = series / usage.seconds if series and usage.seconds else None
    yield _above("parallelism", speedup, 10, f"{series:,.0f} s of calls in {usage.seconds:,.0f} s")


def pruning_health(state: RunState) -> Health:
    """Check the share of children that were pruned early.

    A fixed ladder should prune on the minibatch, whereas the sequential gate prunes mostly on val.
    """
    if not state.spec.ladder.is_sequential:
        decided, share = len(state.progress.finishers[0]), state.progress.minibatch_prune_rate
        return _at_least("pruning", share, _PRUNED, f"of {decided:,} children")
    early = [
        each.status == "pruned" and each.prefix["val"] < state.spec.sizes.val
        for each in state.population.by_id.values()
        if not each.is_seed and each.status in ("pruned", "archived")
    ]
    share = sum(early) / len(early) if early else None
    check = _at_least("pruning", share, _PRUNED, f"of {len(early):,} children")
    return check.model_copy(update={"name": "Pruned before all of val"})


def _at_least(id: str, figure: float | None, bar: float, detail: str) -> Health:
    ok = None if figure is None else figure >= bar
    return Health(id=id, name=_CHECKS[id], figure=figure, bar=bar, ok=ok, detail=detail)


def _above(id: str, figure: float | None, bar: float, detail: str) -> Health:
    ok = None if figure is None else figure > bar
    return Health(id=id, name=_CHECKS[id], figure=figure, bar=bar, ok=ok, detail=detail)
