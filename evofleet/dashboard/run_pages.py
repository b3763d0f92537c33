"""The pages of the list of runs, of one run, of a candidate, and of two runs side by side."""

from contextlib import suppress

from evofleet.client.comparison import compare_runs
from evofleet.client.prompt_files import AsScored, as_scored
from evofleet.client.report import find_candidate
from evofleet.client.runs.reader import Listed
from evofleet.client.shown_rows import shown_rows
from evofleet.dashboard.readers import Followed, Readers
from evofleet.dashboard.rendering import Page, Pager, render
from evofleet.infra.store import reads, runs
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting import standing
from evofleet.pipelines.reporting.build_summary import (
    CANDIDATES,
    against_seed,
    details_of,
    exportable,
    mention,
)
from evofleet.pipelines.reporting.diffs import diff
from evofleet.pipelines.reporting.schemas.result import State
from evofleet.pipelines.reporting.schemas.summary import Details, Summary
from evofleet.pipelines.reporting.verdict import next_step
from evofleet.pipelines.state.candidate_state import CandidateState

_RUNS, _RELATIVES = 25, 50  # on one page
_BEHIND = "The run's log is being read. Until then, this page may lack its latest results."


async def list_page(readers: Readers, query: dict[str, str]) -> Page:
    wanted = query.get("q", "").strip().casefold()
    found = [run for run in await runs.dated(readers.backend.store) if wanted in run[0].casefold()]
    pager, listed = Pager.of(query, _RUNS, len(found)), []
    for name, created in found[pager.part]:
        with suppress(BadInput):  # it was deleted just now
            listed.append(Listed.of(await _summary(readers, name), created))
    is_local = readers.backend.stack is not None
    return Page("Runs", render("runs", listed=listed, pager=pager, is_local=is_local))


async def _summary(readers: Readers, name: str) -> Summary:
    stored = await readers.stored(name, detailed=False)
    if stored and not stored.is_behind:
        return stored.summary
    async with readers.of(name) as followed:
        return followed.reader.summary()


async def run_page(readers: Readers, name: str, query: dict[str, str]) -> Page:
    """Return a run's page from its log or, while a long one is read, from its stored summary."""
    is_local = readers.backend.stack is not None
    if not query and (stored := await readers.stored(name, detailed=True)):
        summary, details, is_behind = stored
        run = RunStore(readers.backend.store, name)
        prompt = await as_scored(run, details.best) if details else None
        return _rendered(summary, details, prompt, query, is_local, _BEHIND if is_behind else None)
    async with readers.of(name) as followed:
        return await followed.page(query, lambda: _from_log(followed, query, is_local))


async def _from_log(followed: Followed, query: dict[str, str], is_local: bool) -> Page:
    view, summary = followed.reader.view, followed.reader.summary()
    pager = Pager.of(query, CANDIDATES, len(view.state.population.by_id))
    details = details_of(summary, view.state, view.timeline, pager.part)
    prompt = await followed.as_scored(details.best) if details else None
    return _rendered(summary, details, prompt, query, is_local)


def _rendered(
    summary: Summary,
    details: Details | None,
    prompt: AsScored | None,
    query: dict[str, str],
    is_local: bool,
    notice: str | None = None,
) -> Page:
    status, result = summary.status, summary.result
    html = render(
        "run",
        status=status,
        result=result,
        details=details,
        prompt=prompt,
        pager=details and Pager.of(query, CANDIDATES, details.total),
        notice=notice,
        next_step=next_step(status, is_local=is_local),
        actions=_actions(status.status, is_local),
        warnings=list(dict.fromkeys([*status.warnings, *(result.warnings if result else ())])),
    )
    if details is None or prompt is None:
        return Page(status.run, html)
    now = status.model_dump(mode="json", include={"rungs", "spend", "limits"})
    return Page(status.run, html, tuple(prompt.files), details.charts | {"status": now})


async def candidate_page(followed: Followed, id: str) -> Page:
    run, state = followed.reader.view.run, followed.reader.view.state
    candidate, seed = find_candidate(state.population, id), state.baseline
    parent, content, status = candidate.parent, candidate.content, followed.reader.state
    prompt = await followed.as_scored(exportable(state, candidate))
    rivals = {"its parent": parent} if parent is not seed else {}
    rivals |= {"the seed": seed} if candidate is not seed else {}
    children = [child for child in candidate.children if isinstance(child, CandidateState)]
    html = render(
        "candidate",
        run=run.name,
        own=mention(state, candidate, status),
        candidate=candidate,
        decision=standing.decision_text(candidate, state, status),
        evidence=list(standing.evidence_on(candidate, state)),
        against=against_seed(state, candidate),
        prompt=prompt,
        model=state.spec.model_names.get("task"),
        diffs={name: diff(each.content, content) for name, each in rivals.items() if each},
        trace=candidate.job and await reads.proposal_trace(run, candidate.job),
        cases=await shown_rows(run, [parent], candidate.reflected_on) if parent else [],
        parents=[
            mention(state, state.population.by_id[id], status) for id in candidate.record.parents
        ],
        children=[mention(state, child, status) for child in children[:_RELATIVES]],
    )
    return Page(f"{candidate.id[:8]} · {run.name}", html, tuple(prompt.files))


async def comparison_page(readers: Readers, names: list[str]) -> Page:
    if len(set(names)) != 2 or len(names) != 2:
        raise BadInput("Choose two runs to compare, in the list of runs.")
    # Locks are taken in one order, or two comparisons could wait for each other.
    async with readers.of(min(names)) as one, readers.of(max(names)) as other:
        pair = [one.reader, other.reader][:: 1 if names[0] < names[1] else -1]
        states = [reader.view.state for reader in pair]
        first, second = (state.best for state in states)
        html = render(
            "comparison",
            statuses=[reader.status() for reader in pair],
            results=[reader.brief_result() for reader in pair],
            specs=[state.spec for state in states],
            comparison=await compare_runs(*pair),
            diff=diff(first.content, second.content) if first and second else None,
        )
    return Page(" and ".join(names), html)


def _actions(status: State, is_local: bool) -> tuple[str, ...]:
    """Return what can be done with a run here. Only its own command can resume a local one."""
    if status in ("running", "paused"):
        return "pause" if status == "running" else "resume", "cancel"
    return () if status == "finished" or is_local else ("resume",)
