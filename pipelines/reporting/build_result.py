"""A run's `Status` and `Result`, built from its run state."""

from collections import Counter

from evofleet.pipelines.reporting import scorecards
from evofleet.pipelines.reporting.agreement import agreement_notes, agreement_of, agreement_warnings
from evofleet.pipelines.reporting.classes import classes_of, much_worse, states_classes
from evofleet.pipelines.reporting.gain import gain_of
from evofleet.pipelines.reporting.result_warnings import of_excess, of_seeds_must_pass, warnings_of
from evofleet.pipelines.reporting.row_groups import sent_to_both
from evofleet.pipelines.reporting.schemas.result import (
    Prompt,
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


def status_of(run: str, status: State, state: RunState, usage: UsageCounters) -> Status:
    """Return the run's progress at this moment."""
    best, seed, spec = state.best, state.baseline, state.spec
    rounds = -(-max(state.proposals.by_island.values(), default=0) // spec.search.width)
    agreement = agreement_of(state)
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
        migrations=sum(
            len(each.islands) - len(each.record.islands) for each in state.archive.candidates
        ),
        open_calls=usage.open_calls if status == "running" else 0,
        spend=spend_of(usage),
        limits=spec.limits,
        notes=[*state.lifecycle.notes, *agreement_notes(agreement)],
        warnings=[
            *state.lifecycle.warnings,
            *agreement_warnings(agreement),
            *of_seeds_must_pass(state),
            *(() if status == "running" else of_excess(state.spec.limits, usage)),  # it may grow
        ],
        error=state.lifecycle.halted and state.lifecycle.halted.error,
    )


def result_of(run: str, status: State, state: RunState, usage: UsageCounters) -> Result | None:
    """Return the result so far, or None until the best and the seed can be compared on val."""
    if (brief := brief_result_of(run, status, state, usage)) is None:
        return None
    text_frontier, temperature_frontier = scorecards.stage_frontiers(state)
    alternatives = {
        "frontier": scorecards.frontier_of(state, state.archive),
        "grid": scorecards.grid_of(state),
        "compressed": scorecards.compressed(state),
        "text_frontier": text_frontier,
        "temperature_frontier": temperature_frontier,
    }
    return brief.model_copy(update=alternatives)


def brief_result_of(
    run: str, status: State, state: RunState, usage: UsageCounters
) -> Result | None:
    """Return the result without the alternatives to the best, which take most of the time."""
    seed, best = state.baseline, state.best
    if seed is None or best is None or not answered(scorecards.val_rows(best), seed, best):
        return None
    test = sent_to_both(seed, best, "test")
    splits = {
        "val": answered(scorecards.val_rows(best), seed, best),
        "test": answered(test, seed, best),
    }

    rows = splits["test"] or splits["val"]
    sent = test if splits["test"] else scorecards.val_rows(best)
    has_classes = states_classes(state.spec, rows, seed, best)

    def prompt_of(candidate: CandidateState) -> Prompt:
        table = classes_of(candidate, rows) if has_classes else None
        return scorecards.prompt_of(state, candidate, test).model_copy(update={"classes": table})

    agreement = agreement_of(state)
    return Result(
        run=run,
        status=status,
        stop_reason=state.lifecycle.selected and state.lifecycle.selected.reason,
        stop_detail=state.lifecycle.selected.detail if state.lifecycle.selected else "",
        metric=state.spec.scoring.title,
        best=prompt_of(best),
        seed=prompt_of(seed),
        gain=gain_of(state, seed, best, test),
        spend=spend_of(usage),
        frontier=[],
        grid=[],
        compressed=None,
        text_frontier=[],
        temperature_frontier=[],
        strategies=_strategies(state),
        judge_agreement=agreement,
        must_pass_rows=len(state.spec.must_pass),
        unanswered_rows=len(best.unanswered.intersection(answered(sent, seed))),
        notes=[*state.lifecycle.notes, *agreement_notes(agreement)],
        warnings=[
            *state.lifecycle.warnings,
            *agreement_warnings(agreement),
            *of_excess(state.spec.limits, usage),
            *warnings_of(state, best, len(test)),
            *much_worse(seed, best, splits, state.observed_range),
        ],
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
        episode_calls=usage.turns,
        unanswered_cost=usage.held_cost,
        prompt_cache_saving=usage.saving,
    )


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
    standing = Counter((each.rung, each.status) for each in state.population.by_id.values())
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
        for rung, rows in enumerate((sizes.minibatch, *sizes.rungs))
    ]
