"""A run's report, and two of its candidates compared row by row."""

from collections.abc import Sequence

from evofleet.client.reading import Reading, open_run, read
from evofleet.infra.store import contents
from evofleet.infra.store.connection import RunStore
from evofleet.infra.store.view import RunView
from evofleet.pipelines import assessment
from evofleet.pipelines.diffs import diff
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.examples import first_rows
from evofleet.pipelines.ledger import Ledger
from evofleet.pipelines.members import Member, answered
from evofleet.pipelines.results import Result
from evofleet.pipelines.reviews import Attempt, Changes, Report, RowChange, Rows
from evofleet.pipelines.text import clip

_LISTED, _LENGTH = 20, 2000


def result_in(reading: Reading) -> Result:
    if result := reading.result():
        return result
    raise BadInput(
        f"the run {reading.view.run.name!r} has no result: its seed is not fully measured"
    )


def member_of(ledger: Ledger, id: str) -> Member:
    """By its id, or the start of that."""
    found = [member for member in ledger.members.values() if member.id.startswith(id)]
    if len(found) != 1:
        raise BadInput(
            f"{'several' if found else 'none'} of the run's candidates have the id {id!r}"
        )
    return found[0]


async def report(redis: str | None, name: str) -> Report:
    async with open_run(redis, name) as (site, run):
        reading = await read(site, view := RunView(run))
        result, ledger = result_in(reading), view.ledger
        seed, best = ledger.members[result.seed.id], ledger.members[result.best.id]
        on = result.gain.on
        rows = first_rows(on, min(seed.prefix[on], best.prefix[on]))
        return Report(
            result=result,
            models=ledger.spec.model_names,
            diff=diff(seed.entry.candidate, best.entry.candidate),
            changes=await changes(run, ledger, seed, best, rows),
            spend=assessment.spend_by_role(view.books),
            **assessment.pace(result, ledger, view.history),
            yields=assessment.yields(result, ledger),
            health=list(assessment.health(result, ledger, view.history, view.books)),
        )


async def changes(
    run: RunStore, ledger: Ledger, before: Member | None, after: Member, rows: Sequence[str]
) -> Changes:
    """On those of `rows` that both have a result for."""
    old, scale = before or after, ledger.scale
    met = answered((r for r in rows if r in old.outcomes and r in after.outcomes), old, after)
    now = {row: scale.value(after.outcomes[row]) for row in met}
    rise = {row: now[row] - scale.value(old.outcomes[row]) for row in met}
    groups = {
        "fixed": sorted((row for row in met if rise[row] > 0), key=lambda row: -rise[row]),
        "broken": sorted((row for row in met if rise[row] < 0), key=rise.__getitem__),
        "failing": sorted(
            (r for r in met if rise[r] >= 0 and now[r] < scale.high), key=now.__getitem__
        ),
    }
    listed = {
        name: Rows(count=len(group), first=await row_changes(run, before, after, group[:_LISTED]))
        for name, group in groups.items()
    }
    return Changes(rows=len(met), **listed)


async def row_changes(
    run: RunStore, before: Member | None, after: Member, rows: Sequence[str]
) -> list[RowChange]:
    old = await _attempts(run, before, rows) if before else {}
    new = await _attempts(run, after, rows)
    return [
        RowChange(
            row=example.id,
            input=clip(example.input, _LENGTH),
            expected=example.answer and clip(example.answer, _LENGTH),
            before=old.get(example.id),
            after=new[example.id],
        )
        for example in await contents.examples(run, rows)
    ]


async def _attempts(run: RunStore, member: Member, rows: Sequence[str]) -> dict[str, Attempt]:
    return {
        row: Attempt(
            output=clip(trace.output, _LENGTH),
            score=member.outcomes[row].score,
            feedback=clip(trace.told(member.outcomes[row]), _LENGTH),
        )
        for row, trace in (await contents.traces(run, member.id, rows)).items()
    }
