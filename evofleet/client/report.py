"""Builds a run's report, and compares two of its candidates row by row."""

from collections.abc import Sequence

from evofleet.client.runs.reader import open_run, read, result_in
from evofleet.infra.store import reads
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.protocols import StoredRun
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting import build_report
from evofleet.pipelines.reporting.diffs import diff
from evofleet.pipelines.reporting.schemas.report import Attempt, Changes, Report, RowChange, Rows
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.text import clip

_LISTED, _LENGTH = 20, 2000


def find_candidate(population: Population, id: str) -> CandidateState:
    """Return the one candidate whose id starts with `id`."""
    found = [candidate for candidate in population.by_id.values() if candidate.id.startswith(id)]
    if len(found) != 1:
        raise BadInput(
            f"{'several' if found else 'none'} of the run's candidates have the id {id!r}"
        )
    return found[0]


async def report(redis: str | None, name: str) -> Report:
    async with open_run(redis, name) as (backend, run):
        reader = await read(backend, view := RunView(run))
        result, state = result_in(reader), view.state
        seed, best = state.population.by_id[result.seed.id], state.population.by_id[result.best.id]
        on = result.gain.on
        rows = first_rows(on, min(seed.prefix[on], best.prefix[on]))
        return Report(
            result=result,
            models=state.spec.model_names,
            diff=diff(seed.content, best.content),
            changes=await changes(run, state, seed, best, rows),
            spend=build_report.spend_by_role(view.usage),
            **build_report.pace(result, state.spec, view.timeline),
            yields=build_report.yields(result, state),
            health=list(build_report.health(result, state, view.timeline, view.usage)),
            steps=build_report.steps_to(best),
            refusals=build_report.refusals(state.proposals),
        )


async def changes(
    run: StoredRun,
    state: RunState,
    before: CandidateState | None,
    after: CandidateState,
    rows: Sequence[str],
) -> Changes:
    """Group the rows that both have a result for into fixed, broken and still failing."""
    old, score_range = before or after, state.score_range
    scored = answered((r for r in rows if r in old.outcomes and r in after.outcomes), old, after)
    now = {row: score_range.value(after.outcomes[row]) for row in scored}
    rise = {row: now[row] - score_range.value(old.outcomes[row]) for row in scored}
    groups = {
        "fixed": sorted((row for row in scored if rise[row] > 0), key=lambda row: -rise[row]),
        "broken": sorted((row for row in scored if rise[row] < 0), key=rise.__getitem__),
        "failing": sorted(
            (r for r in scored if rise[r] >= 0 and now[r] < score_range.high), key=now.__getitem__
        ),
    }
    listed = {
        name: Rows(count=len(group), first=await row_changes(run, before, after, group[:_LISTED]))
        for name, group in groups.items()
    }
    return Changes(rows=len(scored), **listed)


async def row_changes(
    run: StoredRun, before: CandidateState | None, after: CandidateState, rows: Sequence[str]
) -> list[RowChange]:
    """Return each row's input and expected answer, with both candidates' outputs and scores."""
    old = await _attempts(run, before, rows) if before else {}
    new = await _attempts(run, after, rows)
    return [
        RowChange(
            row=example.id,
            input=clip(example.input, _LENGTH),
            expected=example.answer and clip(example.answer, _LENGTH),
            before=old.get(example.id),
            after=new[example.id],
            where=example.where,
        )
        for example in await reads.examples(run, rows)
    ]


async def _attempts(
    run: StoredRun, candidate: CandidateState, rows: Sequence[str]
) -> dict[str, Attempt]:
    return {
        row: Attempt(
            output=clip(trace.output, _LENGTH),
            score=candidate.outcomes[row].score,
            feedback=clip(trace.full_feedback(candidate.outcomes[row]), _LENGTH),
        )
        for row, trace in (await reads.traces(run, candidate.id, rows)).items()
    }
