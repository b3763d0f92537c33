"""The pages of the list of runs, of one run, of a candidate, and of two runs side by side."""

from contextlib import suppress
from typing import Any

from evofleet.client.comparison import compare_runs
from evofleet.client.report import find_candidate
from evofleet.client.shown_rows import shown_rows
from evofleet.dashboard.chart_data import chart_data
from evofleet.dashboard.readers import Followed, Readers
from evofleet.dashboard.rendering import Page, Pager, render
from evofleet.infra.store import reads, runs
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting import build_report, standing
from evofleet.pipelines.reporting.diffs import diff
from evofleet.pipelines.reporting.row_groups import deciding_split, grouped, shared_rows
from evofleet.pipelines.reporting.scorecards import val_score
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState

_RUNS, _CANDIDATES, _RELATIVES = 25, 20, 50  # on one page


async def list_page(readers: Readers, query: dict[str, str]) -> Page:
    wanted = query.get("q", "").strip().casefold()
    found = [run for run in await runs.dated(readers.backend.store) if wanted in run[0].casefold()]
    pager, listed = Pager.of(query, _RUNS, len(found)), []
    for name, created in found[pager.part]:
        with suppress(BadInput):  # it was deleted just now
            async with readers.of(name) as followed:
                listed.append(followed.reader.listed(created))
    is_local = readers.backend.stack is not None
    return Page("Runs", render("runs", listed=listed, pager=pager, is_local=is_local))


async def run_page(followed: Followed, query: dict[str, str]) -> Page:
    return await followed.page(query, lambda: _run_page(followed, query))


async def _run_page(followed: Followed, query: dict[str, str]) -> Page:
    reader, state = followed.reader, followed.reader.view.state
    status, result = reader.status(), reader.brief_result()
    values: dict[str, Any] = {
        "status": status,
        "result": result,
        "next_step": reader.next_step(),
        "actions": _actions(followed),
        "warnings": list(dict.fromkeys([*status.warnings, *(result.warnings if result else ())])),
    }
    if result is None:
        return Page(status.run, render("run", **values))
    best, ranked = state.population.by_id[result.best.id], standing.ranked(state)
    pager, prompt = Pager.of(query, _CANDIDATES, len(ranked)), await followed.as_scored(best)
    html = render(
        "run",
        **values,
        prompt=prompt,
        model=state.spec.model_names.get("task"),
        against=_against_seed(state, best),
        steps=build_report.steps_to(best),
        pager=pager,
        candidates=[_mention(followed, each) for each in ranked[pager.part]],
    )
    return Page(status.run, html, tuple(prompt.files), chart_data(reader, status))


async def candidate_page(followed: Followed, id: str) -> Page:
    run, state = followed.reader.view.run, followed.reader.view.state
    candidate, seed = find_candidate(state.population, id), state.baseline
    parent, content, prompt = (
        candidate.parent,
        candidate.content,
        await followed.as_scored(candidate),
    )
    rivals = {"its parent": parent} if parent is not seed else {}
    rivals |= {"the seed": seed} if candidate is not seed else {}
    children = [child for child in candidate.children if isinstance(child, CandidateState)]
    html = render(
        "candidate",
        run=run.name,
        own=_mention(followed, candidate),
        candidate=candidate,
        decision=standing.decision_text(candidate, state, followed.reader.state),
        evidence=list(standing.evidence_on(candidate, state)),
        against=_against_seed(state, candidate),
        prompt=prompt,
        model=state.spec.model_names.get("task"),
        diffs={name: diff(each.content, content) for name, each in rivals.items() if each},
        trace=candidate.job and await reads.proposal_trace(run, candidate.job),
        cases=await shown_rows(run, [parent], candidate.reflected_on) if parent else [],
        parents=[_mention(followed, state.population.by_id[id]) for id in candidate.record.parents],
        children=[_mention(followed, child) for child in children[:_RELATIVES]],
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
            results=[reader.result() for reader in pair],
            specs=[state.spec for state in states],
            comparison=await compare_runs(*pair),
            diff=diff(first.content, second.content) if first and second else None,
        )
    return Page(" and ".join(names), html)


def _actions(followed: Followed) -> tuple[str, ...]:
    """Return what can be done with a run here. Only its own command can resume a local one."""
    reader = followed.reader
    if not reader.has_ended:
        return "pause" if reader.state == "running" else "resume", "cancel"
    return ("resume",) if reader.state != "finished" and reader.backend.stack is None else ()


def _against_seed(state: RunState, candidate: CandidateState) -> dict[str, Any] | None:
    """Return a candidate's groups of rows against the seed, as the report has them for the best."""
    if (seed := state.baseline) is None:
        return None
    rows = shared_rows(seed, candidate, split := deciding_split(seed, candidate))
    groups = grouped(state, seed, candidate, rows)
    noun = "repeat" if state.spec.one_problem and len(rows) > 1 else f"{split} row"
    return {"split": split, "rows": len(rows), "noun": noun, "is_seed": candidate is seed} | {
        name: len(group) for name, group in groups.items()
    }


def _mention(followed: Followed, candidate: CandidateState) -> dict[str, Any]:
    state = followed.reader.view.state
    return {
        "id": candidate.id,
        "strategy": candidate.strategy,
        "fate": standing.fate_of(candidate, state, followed.reader.state),
        "is_baseline": candidate is state.baseline,
        "val": val_score(state, candidate),
        "length": candidate.content.length,
    }
