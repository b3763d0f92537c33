"""This module builds a run's `Status` and `Result` from its run state."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.reporting import scorecards
from evofleet.pipelines.reporting.result_warnings import warnings_of
from evofleet.pipelines.reporting.schemas.result import (
    Gain,
    Result,
    Rung,
    Spend,
    State,
    Status,
    StrategyRecord,
)
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.stats.intervals import gain_interval
from evofleet.pipelines.stats.paired import compare


def status_of(run: str, status: State, state: RunState, usage: UsageCounters) -> Status:
    """Return the run's progress at this moment."""
    best, seed, spec = state.best, state.baseline, state.spec
    rounds = -(-max(state.proposals.by_island.values(), default=0) // spec.search.width)
    return Status(
        run=run,
        status=status,
        stop_reason=state.lifecycle.selected and state.lifecycle.selected.reason,
        stop_detail=state.lifecycle.selected.detail if state.lifecycle.selected else "",
        metric=spec.scoring.title,
        best=best and scorecards.val_score(state, best),
        seed=seed and scorecards.val_score(state, seed),
        rounds=min(rounds, spec.limits.max_rounds or rounds),  # finalization is no round
        refused=len(state.proposals.refusals),
        rungs=_rungs(state),
        strategies=_strategies(state),
        migrations=sum(len(m.islands) - len(m.record.islands) for m in state.archive.candidates),
        open_calls=usage.open_calls if status == "running" else 0,
        spend=spend_of(usage),
        limits=spec.limits,
        notes=list(state.lifecycle.notes),
        warnings=state.lifecycle.warnings,
        error=state.lifecycle.halted and state.lifecycle.halted.error,
    )


def result_of(run: str, status: State, state: RunState, usage: UsageCounters) -> Result | None:
    """Return the result so far, or None until the best and the seed can be compared on val."""
    seed, best = state.baseline, state.best
    if seed is None or best is None or not answered(scorecards.val_rows(best), seed, best):
        return None
    # Only an unbroken prefix counts: slow rows are often the hard ones.
    test = first_rows("test", min(seed.prefix["test"], best.prefix["test"]))
    text_frontier, temperature_frontier = scorecards.stage_frontiers(state)
    return Result(
        run=run,
        status=status,
        stop_reason=state.lifecycle.selected and state.lifecycle.selected.reason,
        stop_detail=state.lifecycle.selected.detail if state.lifecycle.selected else "",
        metric=state.spec.scoring.title,
        best=scorecards.prompt_of(state, best, test),
        seed=scorecards.prompt_of(state, seed, test),
        gain=_gain(state, seed, best, test),
        spend=spend_of(usage),
        frontier=scorecards.frontier_of(state, state.archive),
        grid=scorecards.grid_of(state),
        compressed=scorecards.compressed(state),
        text_frontier=text_frontier,
        temperature_frontier=temperature_frontier,
        strategies=_strategies(state),
        notes=list(state.lifecycle.notes),
        warnings=[*state.lifecycle.warnings, *warnings_of(state, best, len(test))],
        error=state.lifecycle.halted and state.lifecycle.halted.error,
    )


def spend_of(usage: UsageCounters) -> Spend:
    return Spend(
        evals=usage.evals,
        reflections=usage.reflections,
        judgements=usage.judgements,
        cache_hits=usage.cache_hits,
        tokens=usage.tokens,
        cost=None if usage.unpriced else round(usage.cost, 9),
        seconds=round(usage.seconds, 2),
        unanswered=usage.unsettled,
    )


def _gain(state: RunState, seed: CandidateState, best: CandidateState, test: Sequence[str]) -> Gain:
    """Return the best candidate's gain over the seed.

    It is taken on test where there are test scores, since test selected nothing. Otherwise it is
    taken on val, with the interval corrected for every candidate that was evaluated on val.
    """
    on_test = answered(test, seed, best)
    rows = on_test or answered(scorecards.val_rows(best), seed, best)
    first_val = state.archive.rows[0]
    rivals = sum(not m.is_seed and first_val in m.outcomes for m in state.population.by_id.values())
    comparisons = 1 if on_test else max(1, rivals * len(state.population.seeds))
    if not on_test and best.prefix["val"] < state.spec.sizes.val:
        comparisons *= state.spec.sizes.val  # speed_bias could have stopped it after any row
    return gain_on(state, seed, best, rows, "test" if on_test else "val", comparisons)


def gain_on(
    state: RunState,
    seed: CandidateState,
    best: CandidateState,
    rows: Sequence[str],
    on: Literal["val", "test"],
    comparisons: int = 1,
) -> Gain:
    """Return the gain of `best` over `seed` on `rows`, with a 95% interval that is corrected for
    picking among `comparisons`.
    """
    pair = compare(best.outcomes, seed.outcomes, rows, failure_score=state.score_range.low)
    mean = pair.mean
    if best is seed or state.is_deterministic:
        low, high, comparisons = mean, mean, 1 if state.is_deterministic else comparisons
    else:
        low, high = gain_interval(pair.rival, pair.own, state.evaluations.extremes, comparisons)
    interval = {"mean": mean, "low": low, "high": high}
    return Gain(**interval, shown=low > 0, on=on, n=len(rows), comparisons=comparisons)


def _strategies(state: RunState) -> list[StrategyRecord]:
    """Count how far the children of each strategy got."""
    candidates = state.population.by_id.values()
    children = Counter(candidate.strategy for candidate in candidates)
    past_minibatch = Counter(candidate.strategy for candidate in candidates if candidate.rung)
    archived = Counter(candidate.strategy for candidate in state.archive.candidates)
    return [
        StrategyRecord(
            name=name,
            proposals=tally.proposals,
            children=children[name],
            screened=past_minibatch[name],
            archived=archived[name],
        )
        for name, tally in state.proposals.strategies.items()
        if tally.proposals
    ]


def _rungs(state: RunState) -> list[Rung]:
    """Count the candidates on each rung, by status. Rung 0 is the train minibatch."""
    sizes = state.spec.sizes
    standing = Counter(
        (candidate.rung, candidate.status) for candidate in state.population.by_id.values()
    )
    return [
        Rung(
            split="val" if rung else "train",
            rows=rows,
            queued=standing[rung, "queued"],
            measuring=standing[rung, "measuring"],
            pruned=standing[rung, "pruned"],
            passed=standing[rung, "archived"]
            + sum(n for (r, _), n in standing.items() if r > rung),
        )
        for rung, rows in enumerate((sizes.screen, *sizes.rungs))
    ]
