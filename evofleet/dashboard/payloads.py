"""The JSON that the dashboard's pages draw."""

from typing import Any

from evofleet.client.report import changes, find_candidate, row_changes
from evofleet.client.runs.reader import RunReader
from evofleet.pipelines.reporting import formatting, scorecards
from evofleet.pipelines.reporting.diffs import diff, whole_text
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.strategies import MERGE

_RELATIVES = 50
_HEADLINES: Any = {
    "gain": True,
    "best": {"id", "text", "val", "test"},
    "seed": {"id", "val", "test"},
}


def run_payload(reading: RunReader) -> dict[str, Any]:
    """Return the data of a run's page.

    To stay small, it has only the best candidate's text, and refers to candidates by their place in
    its list.
    """
    state, timeline = reading.view.state, reading.view.timeline
    status, result, archive = reading.status(), reading.result(), state.archive
    places = {id: place for place, id in enumerate(state.population.by_id)}
    return {
        "status": status,
        "headline": formatting.headline(status),
        "verdict": result and formatting.verdict(result),
        "result": result and result.model_dump(mode="json", include=_HEADLINES),
        "warnings": list(dict.fromkeys([*status.warnings, *(result.warnings if result else ())])),
        "moments": [moment._asdict() for moment in timeline.moments],
        "candidates": [
            {
                "id": candidate.id,
                "parent": places[candidate.parent.id] if candidate.parent else None,
                "mate": places[candidate.record.parents[1]]
                if candidate.strategy == MERGE
                else None,
                "island": candidate.island,
                "depth": candidate.depth,
                "strategy": candidate.strategy,
                "status": candidate.status,
                "length": candidate.content.length,
                "score": archive.quality(candidate) if candidate.status == "archived" else None,
            }
            for candidate in state.population.by_id.values()
        ],
        "migrations": [(places[move.candidate], move.target) for move in timeline.migrations],
        "frontier": [places[candidate.id] for candidate in archive.length_frontier()],
        "grid": [(cell, places[candidate.id]) for cell, candidate in archive.grid().items()],
    }


async def candidate_payload(reading: RunReader, id: str) -> dict[str, Any]:
    """Return the data of a candidate's page: its text, relatives, diffs and rows."""
    run, state = reading.view.run, reading.view.state
    candidate = find_candidate(state.population, id)
    parent, content = candidate.parent, candidate.content
    seed = [candidate, *candidate.lineage()][-1]
    children = [child for child in candidate.children if isinstance(child, CandidateState)]
    return {
        **_mention(candidate),
        "is_best": candidate is state.best,
        "island": candidate.island,
        "depth": candidate.depth,
        "length": content.length,
        "verdict": candidate.verdict,
        "val": scorecards.val_score(state, candidate),
        "text": whole_text(content),
        "parents": [_mention(state.population.by_id[id]) for id in candidate.record.parents],
        "children": list(map(_mention, children[:_RELATIVES])),
        "from_parent": parent and diff(parent.content, content),
        "from_seed": parent and diff(seed.content, content),
        "shown": await row_changes(run, None, parent, candidate.reflected_on) if parent else [],
        "changes": await changes(run, state, parent, candidate, list(candidate.outcomes)),
    }


def _mention(candidate: CandidateState) -> dict[str, Any]:
    return {"id": candidate.id, "strategy": candidate.strategy, "status": candidate.status}
