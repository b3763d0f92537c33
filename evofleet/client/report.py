"""Builds a run's report, and compares two of its candidates row by row."""

from collections.abc import Sequence

from evofleet.client.runs.reader import RunReader, open_run, read, result_in
from evofleet.client.shown_rows import shown_rows
from evofleet.infra.store.log_reader import RunView
from evofleet.infra.store.protocols import StoredRun
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting import build_report
from evofleet.pipelines.reporting.diffs import diff
from evofleet.pipelines.reporting.row_groups import grouped, shared_rows
from evofleet.pipelines.reporting.schemas.report import Attempt, Changes, Report, RowChange, Rows
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.must_pass import failed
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
        return await report_of(await read(backend, RunView(run)))


async def report_of(reader: RunReader) -> Report:
    result, view, state = result_in(reader), reader.view, reader.view.state
    seed, best = state.population.by_id[result.seed.id], state.population.by_id[result.best.id]
    return Report(
        result=result,
        models=state.spec.model_names,
        diff=diff(seed.content, best.content),
        changes=await changes(view.run, state, seed, best, shared_rows(seed, best, result.gain.on)),
        spend=build_report.spend_by_role(view.usage),
        **build_report.pace(result, state.spec, view.timeline),
        yields=build_report.yields(result, state),
        health=list(build_report.health(result, state, view.timeline, view.usage)),
        steps=build_report.steps_to(best),
        refusals=build_report.refusals(state.proposals),
        must_pass_failures=await row_changes(
            view.run, None, best, failed(best.outcomes, state.spec)
        ),
    )


async def changes(
    run: StoredRun,
    state: RunState,
    before: CandidateState | None,
    after: CandidateState,
    rows: Sequence[str],
) -> Changes:
    """Group the rows that both have a result for into fixed, broken and still failing."""
    old = before or after
    scored = answered((r for r in rows if r in old.outcomes and r in after.outcomes), old, after)
    listed = {
        name: Rows(count=len(group), first=await row_changes(run, before, after, group[:_LISTED]))
        for name, group in grouped(state, old, after, scored).items()
    }
    return Changes(rows=len(scored), **listed)


async def row_changes(
    run: StoredRun, before: CandidateState | None, after: CandidateState, rows: Sequence[str]
) -> list[RowChange]:
    """Return each row's input and expected answer, with both candidates' outputs and scores."""
    return [
        RowChange(
            row=example.id,
            input=clip(example.input, _LENGTH),
            expected=example.answer and clip(example.answer, _LENGTH),
            before=_attempt(*sides[0]) if before else None,
            after=_attempt(*sides[-1]),
            where=example.where,
        )
        for example, sides in await shown_rows(run, [before, after] if before else [after], rows)
    ]


def _attempt(outcome: Outcome, trace: Trace) -> Attempt:
    feedback = clip(trace.full_feedback(outcome), _LENGTH)
    return Attempt(output=clip(trace.output, _LENGTH), score=outcome.score, feedback=feedback)
