"""One candidate as its user sees it, and the sets of them that a result lists."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from evofleet.pipelines.archive import Archive
from evofleet.pipelines.examples import first_rows
from evofleet.pipelines.intervals import mean_interval
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import ROUNDING, Member, answered
from evofleet.pipelines.results import FrontierPrompt, GridPrompt, Prompt, Score
from evofleet.pipelines.strategies import TEMPERATURE
from evofleet.pipelines.templates import placeholders


def val_rows(member: Member) -> tuple[str, ...]:
    """Only an unbroken prefix counts: slow rows are often the hard ones."""
    return first_rows("val", member.prefix["val"])


def val_score(ledger: Ledger, member: Member) -> Score | None:
    return score_on(ledger, member, val_rows(member), of=ledger.spec.sizes.val)


def prompt_of(ledger: Ledger, member: Member, test: Sequence[str] = ()) -> Prompt:
    candidate, model = member.entry.candidate, ledger.spec.task_model
    if ledger.takes_temperature is False:
        candidate = candidate.with_temperature(None)
    slot = ledger.spec.input_slot
    return Prompt(
        id=member.id,
        text=candidate.text,
        components=candidate.components,
        context=list(ledger.spec.context),
        examples=candidate.turns(),
        placeholder=slot if slot in placeholders(candidate.text) else None,
        params=(model.params if model else {}) | candidate.params,
        length=candidate.length,
        strategy=member.entry.strategy,
        val=val_score(ledger, member),
        test=score_on(ledger, member, test, of=ledger.spec.sizes.test),
        objectives=objectives(member),
    )


def frontier_members(ledger: Ledger, archive: Archive) -> dict[Member, tuple[int, bool]]:
    """Best first, each with the rows that it leads on and whether no shorter one is as good."""
    if not archive.members:
        return {}
    leads, shortest = (
        archive.example_frontier(ledger.scale),
        set(archive.length_frontier(ledger.scale)),
    )
    return {
        m: (leads.get(m, 0), m in shortest)
        for m in _best_first(ledger, [m for m in archive.members if m in leads or m in shortest])
    }


def frontier_of(ledger: Ledger, archive: Archive) -> list[FrontierPrompt]:
    return [
        FrontierPrompt(**dict(prompt_of(ledger, member)), leads=leads, shortest=shortest)
        for member, (leads, shortest) in frontier_members(ledger, archive).items()
    ]


def stage_frontiers(ledger: Ledger) -> tuple[list[FrontierPrompt], list[FrontierPrompt]]:
    """Of the text stage and of the temperature stage, as far as a staged run got."""
    archive = ledger.archive
    texts = [m for m in archive.members if m.entry.strategy != TEMPERATURE]
    variants = [m for m in archive.members if m.entry.strategy == TEMPERATURE]
    finalists = [
        m for m in ledger.finalists or () if m.proposals[TEMPERATURE] and m not in variants
    ]
    stages = (texts, finalists + variants) if ledger.spec.search.staged else ([], [])
    first, second = (frontier_of(ledger, archive.part(members)) for members in stages)
    return first, second


def grid_of(ledger: Ledger) -> list[GridPrompt]:
    elites = _best_first(ledger, list(ledger.archive.grid(ledger.scale).values()))
    return [GridPrompt(**dict(prompt_of(ledger, member)), cell=member.cell) for member in elites]


def compressed(ledger: Ledger) -> Prompt | None:
    archive, scale, options = ledger.archive, ledger.scale, ledger.spec.proposing
    if not options.compress_every or archive.best is None or archive.best is not ledger.best:
        return None
    floor = archive.quality(archive.best, scale) - options.compress_tolerance - ROUNDING
    fitting = [
        member
        for member in _best_first(ledger, archive.members)
        if archive.quality(member, scale) >= floor
        and member.entry.candidate.tokens <= options.compress_tokens
    ]
    shortest = min(fitting, key=lambda member: member.entry.candidate.length, default=None)
    return prompt_of(ledger, shortest) if shortest else None


def _best_first(ledger: Ledger, members: list[Member]) -> list[Member]:
    scored = [member for member in members if answered(ledger.archive.rows, member)]
    return sorted(scored, key=lambda member: -ledger.archive.quality(member, ledger.scale))


def score_on(ledger: Ledger, member: Member, rows: Sequence[str], of: int) -> Score | None:
    counted = answered(rows, member)
    if not counted:
        return None
    scores = ledger.scale.values(member.outcomes, counted)
    low, high = (scores[0],) * 2 if ledger.is_exact else mean_interval(scores, ledger.extremes)
    failed = sum(member.outcomes[row].score is None for row in counted)
    n = len(scores)
    return Score(score=fmean(scores), n=n, low=low, high=high, failed=failed, missing=of - n)


def objectives(member: Member) -> dict[str, float]:
    values = defaultdict(list)
    for row in val_rows(member):
        for name, value in member.outcomes[row].objectives.items():
            values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}
