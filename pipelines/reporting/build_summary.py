"""The parts of a run's page, built from its run state."""

from collections.abc import Iterable
from math import inf

from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.reporting import standing
from evofleet.pipelines.reporting.build_report import steps_to
from evofleet.pipelines.reporting.build_result import brief_result_of, spend_of, status_of
from evofleet.pipelines.reporting.chart_data import chart_data
from evofleet.pipelines.reporting.formatting import rows_noun
from evofleet.pipelines.reporting.row_groups import deciding_split, grouped, shared_rows
from evofleet.pipelines.reporting.schemas.result import State, Status
from evofleet.pipelines.reporting.schemas.summary import (
    AgainstSeed,
    Details,
    Exportable,
    Mention,
    Summary,
)
from evofleet.pipelines.reporting.scorecards import params_of, val_score
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import LogEntry
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.state.usage import UsageCounters

CANDIDATES = 20  # on one page


def summary_of(run: str, status: State, state: RunState, usage: UsageCounters) -> Summary:
    now = (run, status, state, usage)
    return Summary(status=status_of(*now), result=brief_result_of(*now))


def brought_forward(summary: Summary, status: State, usage: UsageCounters) -> Summary:
    """Return an earlier summary with the run's present state and spend."""
    now, result = {"status": status, "spend": spend_of(usage)}, summary.result
    return Summary(
        status=summary.status.model_copy(update=now),
        result=result and result.model_copy(update=now),
    )


def is_behind(status: Status, later: Iterable[LogEntry], usage: UsageCounters) -> bool:
    """Return whether the `later` entries, or the present usage, can change a summary's text."""
    most = max((each.cost or 0) + each.unanswered_cost for each in (status.spend, spend_of(usage)))
    if status.status == "running" or most > (status.limits.max_cost or inf):  # it warns of that
        return True

    def matters(entry: LogEntry) -> bool:
        if entry.kind == "scored":  # a finished run has selected its best
            return status.status != "finished" or split_of(entry.row) == "test"
        return entry.kind != "halted"

    return any(map(matters, later))


def details_of(
    summary: Summary, state: RunState, timeline: Timeline, page: slice = slice(CANDIDATES)
) -> Details | None:
    """Return the details with this page of the candidates, or None until there is a result."""
    if summary.result is None:
        return None
    best, ranked = state.population.by_id[summary.result.best.id], standing.ranked(state)
    return Details(
        best=exportable(state, best),
        model=state.spec.model_names.get("task"),
        against=against_seed(state, best),
        steps=steps_to(best),
        candidates=[mention(state, each, summary.status.status) for each in ranked[page]],
        total=len(ranked),
        charts=chart_data(summary.status, state, timeline),
    )


def exportable(state: RunState, candidate: CandidateState) -> Exportable:
    params = params_of(state, candidate.content)
    return Exportable(
        content=candidate.content,
        params=params,
        has_own_params=params != params_of(state, (state.baseline or candidate).content),
        is_best=candidate is state.best,
        has_request=state.spec.prompted_model is not None,
        val_rows=state.spec.sizes.val,
    )


def against_seed(state: RunState, candidate: CandidateState) -> AgainstSeed | None:
    """Return a candidate's groups of rows against the seed, as the report has them for the best."""
    if (seed := state.baseline) is None:
        return None
    rows = shared_rows(seed, candidate, split := deciding_split(seed, candidate))
    return AgainstSeed(
        split=split,
        rows=len(rows),
        noun=rows_noun(split, len(rows), are_repeats=state.spec.one_problem),
        is_seed=candidate is seed,
        **{name: len(group) for name, group in grouped(state, seed, candidate, rows).items()},
    )


def mention(state: RunState, candidate: CandidateState, status: State) -> Mention:
    return Mention(
        id=candidate.id,
        strategy=candidate.strategy,
        fate=standing.fate_of(candidate, state, status),
        is_baseline=candidate is state.baseline,
        val=val_score(state, candidate),
        length=candidate.length,
    )
