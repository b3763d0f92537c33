"""A run's status and result, derived from its ledger."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from evofleet.pipelines import scorecards
from evofleet.pipelines.caveats import caveats
from evofleet.pipelines.examples import first_rows
from evofleet.pipelines.intervals import gain_interval
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member, answered
from evofleet.pipelines.results import (
    Gain,
    Result,
    Rung,
    Spend,
    State,
    Status,
    StrategyRecord,
)
from evofleet.pipelines.spend import Books


def status_of(run: str, state: State, ledger: Ledger, books: Books) -> Status:
    best, seed, spec = ledger.best, ledger.baseline, ledger.spec
    rounds = -(-max(ledger.proposed.values(), default=0) // spec.search.width)
    return Status(
        run=run,
        status=state,
        stop_reason=ledger.selected and ledger.selected.reason,
        stop_detail=ledger.selected.detail if ledger.selected else "",
        metric=spec.scoring.title,
        best=best and scorecards.val_score(ledger, best),
        seed=seed and scorecards.val_score(ledger, seed),
        rounds=min(rounds, spec.limits.max_rounds or rounds),  # closing work is no round
        refused=len(ledger.refusals),
        rungs=_rungs(ledger),
        strategies=_strategies(ledger),
        migrations=sum(len(m.islands) - len(m.entry.islands) for m in ledger.archive.members),
        open_calls=books.open_calls if state == "running" else 0,
        spend=spend_of(books),
        limits=spec.limits,
        notes=list(ledger.notes),
        warnings=ledger.warnings,
        error=ledger.halted and ledger.halted.error,
    )


def result_of(run: str, state: State, ledger: Ledger, books: Books) -> Result | None:
    """The result so far, or None until the seeds are fully measured."""
    seed, best = ledger.baseline, ledger.best
    if seed is None or best is None or not answered(scorecards.val_rows(best), seed, best):
        return None
    # Only an unbroken prefix counts: slow rows are often the hard ones.
    test = first_rows("test", min(seed.prefix["test"], best.prefix["test"]))
    text_frontier, temperature_frontier = scorecards.stage_frontiers(ledger)
    return Result(
        run=run,
        status=state,
        stop_reason=ledger.selected and ledger.selected.reason,
        stop_detail=ledger.selected.detail if ledger.selected else "",
        metric=ledger.spec.scoring.title,
        best=scorecards.prompt_of(ledger, best, test),
        seed=scorecards.prompt_of(ledger, seed, test),
        gain=_gain(ledger, seed, best, test),
        spend=spend_of(books),
        frontier=scorecards.frontier_of(ledger, ledger.archive),
        grid=scorecards.grid_of(ledger),
        compressed=scorecards.compressed(ledger),
        text_frontier=text_frontier,
        temperature_frontier=temperature_frontier,
        strategies=_strategies(ledger),
        notes=list(ledger.notes),
        warnings=[*ledger.warnings, *caveats(ledger, best, len(test))],
        error=ledger.halted and ledger.halted.error,
    )


def spend_of(books: Books) -> Spend:
    return Spend(
        evals=books.evals,
        reflections=books.reflections,
        judgements=books.judgements,
        cache_hits=books.cache_hits,
        tokens=books.tokens,
        cost=None if books.unpriced else round(books.cost, 9),
        seconds=round(books.seconds, 2),
        unanswered=books.unsettled,
    )


def _gain(ledger: Ledger, seed: Member, best: Member, test: Sequence[str]) -> Gain:
    """On test, which selected nothing; else on val, corrected for every rival that saw val."""
    on_test = answered(test, seed, best)
    rows = on_test or answered(scorecards.val_rows(best), seed, best)
    first_val = ledger.archive.rows[0]
    rivals = sum(not m.is_seed and first_val in m.outcomes for m in ledger.members.values())
    comparisons = 1 if on_test else max(1, rivals * len(ledger.seeds))
    if not on_test and best.prefix["val"] < ledger.spec.sizes.val:
        comparisons *= ledger.spec.sizes.val  # speed_bias could have stopped it after any row
    return gain_on(ledger, seed, best, rows, "test" if on_test else "val", comparisons)


def gain_on(
    ledger: Ledger,
    seed: Member,
    best: Member,
    rows: Sequence[str],
    on: Literal["val", "test"],
    comparisons: int = 1,
) -> Gain:
    before, after = (ledger.scale.values(member.outcomes, rows) for member in (seed, best))
    mean = fmean(after) - fmean(before)
    if best is seed or ledger.is_exact:
        low, high, comparisons = mean, mean, 1 if ledger.is_exact else comparisons
    else:
        low, high = gain_interval(before, after, ledger.extremes, comparisons)
    interval = {"mean": mean, "low": low, "high": high}
    return Gain(**interval, shown=low > 0, on=on, n=len(rows), comparisons=comparisons)


def _strategies(ledger: Ledger) -> list[StrategyRecord]:
    members = ledger.members.values()
    children = Counter(member.entry.strategy for member in members)
    screened = Counter(member.entry.strategy for member in members if member.rung)
    archived = Counter(member.entry.strategy for member in ledger.archive.members)
    return [
        StrategyRecord(
            name=name,
            proposals=tally.proposals,
            children=children[name],
            screened=screened[name],
            archived=archived[name],
        )
        for name, tally in ledger.tallies.strategies.items()
        if tally.proposals
    ]


def _rungs(ledger: Ledger) -> list[Rung]:
    sizes = ledger.spec.sizes
    standing = Counter((member.rung, member.status) for member in ledger.members.values())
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
