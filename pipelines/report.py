"""A run's status and result, derived from its ledger."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from evofleet.pipelines.examples import first_rows
from evofleet.pipelines.intervals import gain_interval, mean_interval
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member, answered
from evofleet.pipelines.results import (
    FrontierPrompt,
    Gain,
    Prompt,
    Result,
    Rung,
    Score,
    Spend,
    State,
    Status,
)
from evofleet.pipelines.spend import Books
from evofleet.pipelines.templates import placeholders
from evofleet.pipelines.text import clip, count


def status_of(run: str, state: State, ledger: Ledger, books: Books) -> Status:
    best, seed, spec = ledger.best, ledger.baseline, ledger.spec
    return Status(
        run=run,
        status=state,
        stop_reason=ledger.selected and ledger.selected.reason,
        metric=spec.scoring.name,
        best=best and _score(ledger, best, ledger.archive.rows),
        seed=seed and _score(ledger, seed, ledger.archive.rows),
        rounds=-(-max(ledger.proposed.values(), default=0) // spec.search.width),
        refused=len(ledger.refusals),
        rungs=_rungs(ledger),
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
    if seed is None or best is None or not answered(ledger.archive.rows, seed, best):
        return None
    # Only an unbroken prefix counts: slow rows are often the hard ones.
    test = first_rows("test", min(seed.prefix["test"], best.prefix["test"]))
    best_prompt, seed_prompt = _prompt(ledger, best, test), _prompt(ledger, seed, test)
    return Result(
        run=run,
        status=state,
        stop_reason=ledger.selected and ledger.selected.reason,
        metric=ledger.spec.scoring.name,
        best=best_prompt,
        seed=seed_prompt,
        gain=_gain(ledger, seed, best, test),
        spend=spend_of(books),
        frontier=_frontier(ledger),
        notes=list(ledger.notes),
        warnings=[*ledger.warnings, *_caveats(ledger, best, len(test))],
        error=ledger.halted and ledger.halted.error,
    )


def spend_of(books: Books) -> Spend:
    return Spend(
        evals=books.evals,
        reflections=books.reflections,
        cache_hits=books.cache_hits,
        tokens=books.tokens,
        cost=None if books.unpriced else round(books.cost, 9),
        seconds=round(books.seconds, 2),
        unanswered=books.unsettled,
    )


def _score(ledger: Ledger, member: Member, rows: Sequence[str], of: int = 0) -> Score | None:
    counted = answered(rows, member)
    if not counted:
        return None
    scores = ledger.scale.values(member.outcomes, counted)
    low, high = mean_interval(scores, ledger.extremes)
    failed = sum(member.outcomes[row].score is None for row in counted)
    missing = (of or len(rows)) - len(scores)
    return Score(
        score=fmean(scores), n=len(scores), low=low, high=high, failed=failed, missing=missing
    )


def _prompt(ledger: Ledger, member: Member, test: Sequence[str] = ()) -> Prompt:
    candidate, model = member.entry.candidate, ledger.spec.task_model
    slot = ledger.spec.input_slot
    return Prompt(
        id=member.id,
        text=candidate.text,
        examples=candidate.turns(),
        placeholder=slot if slot in placeholders(candidate.text) else None,
        params=(model.params if model else {}) | candidate.params,
        length=candidate.length,
        strategy=member.entry.strategy,
        val=_score(ledger, member, ledger.archive.rows),
        test=_score(ledger, member, test, of=ledger.spec.sizes.test),
    )


def _gain(ledger: Ledger, seed: Member, best: Member, test: Sequence[str]) -> Gain:
    """On test, which selected nothing; else on val, corrected for every rival that saw val."""
    on_test = answered(test, seed, best)
    rows = on_test or answered(ledger.archive.rows, seed, best)
    first_val = ledger.archive.rows[0]
    rivals = sum(not m.is_seed and first_val in m.outcomes for m in ledger.members.values())
    comparisons = 1 if on_test else max(1, rivals * len(ledger.seeds))
    before, after = (ledger.scale.values(member.outcomes, rows) for member in (seed, best))
    low, high = (
        (0, 0) if best is seed else gain_interval(before, after, ledger.extremes, comparisons)
    )
    return Gain(
        mean=fmean(after) - fmean(before),
        low=low,
        high=high,
        shown=low > 0,
        on="test" if on_test else "val",
        n=len(rows),
        comparisons=comparisons,
    )


def _frontier(ledger: Ledger) -> list[FrontierPrompt]:
    archive, scale = ledger.archive, ledger.scale
    leads, shortest = archive.example_frontier(scale), archive.length_frontier(scale)
    return [
        FrontierPrompt(**dict(_prompt(ledger, m)), leads=leads.get(m, 0), shortest=m in shortest)
        for m in sorted(archive.members, key=lambda m: -archive.quality(m, scale))
        if (m in leads or m in shortest) and answered(archive.rows, m)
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


def _caveats(ledger: Ledger, best: Member, tested: int) -> list[str]:
    caveats = []
    if best.entry.leaks:
        caveats.append(
            f"The best prompt quotes {count(len(best.entry.quoted), 'training row')} with answers. "
            "Set refuse_leaks to rule such prompts out."
        )
    for fault, effect in (
        ("scorer", "could not be scored, and count as the lowest score"),
        ("provider", "were refused or not answered by the provider, and are left out of scores"),
    ):
        if errors := [outcome.error for outcome in ledger.failures if outcome.fault == fault]:
            first = clip(errors[0].strip().splitlines()[-1], 300)
            caveats.append(f"{len(errors):,} of the evaluations {effect}. The first: {first}")
    invalid = Counter(r.detail for r in ledger.refusals if r.reason == "invalid")
    if invalid.total() > ledger.proposed.total() / 2:
        caveats.append(
            f"{invalid.total()} of {count(ledger.proposed.total(), 'proposal')} gave no usable "
            f"prompt, most often because {invalid.most_common(1)[0][0]}."
        )
    if ledger.halted and ledger.halted.state == "finished" and tested < ledger.spec.sizes.test:
        caveats.append(f"The budget covered {tested} of the {ledger.spec.sizes.test} test rows.")
    return caveats
