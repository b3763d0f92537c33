"""The JSON that a run's charts draw, beside its status. It refers to candidates by their place.

Each score comes with its `text`, so that a chart writes it as the rest of the page does.
"""

from typing import Any

from evofleet.pipelines import figures
from evofleet.pipelines.reporting.schemas.result import Status
from evofleet.pipelines.reporting.standing import fate_of
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.timeline import Timeline
from evofleet.pipelines.strategies import MERGE


def chart_data(status: Status, state: RunState, timeline: Timeline) -> dict[str, Any]:
    archive = state.archive
    places = {id: place for place, id in enumerate(state.population.by_id)}
    # The log has each call's cost without the provider's prompt cache.
    paid, saving = status.spend.cost, status.spend.prompt_cache_saving
    share = paid / (paid + saving) if paid and saving else 1
    return {
        "moments": [
            each._asdict() | {"cost": share * each.cost} | _scored(each.score)
            for each in timeline.moments
        ],
        "candidates": [
            {
                "id": each.id,
                "parent": places[each.parent.id] if each.parent else None,
                "mate": places[each.record.parents[1]] if each.strategy == MERGE else None,
                "island": each.island,
                "depth": each.depth,
                "status": fate_of(each, state, status.status),
                "length": each.length,
            }
            | (_scored(archive.quality(each)) if each.status == "archived" else {})
            for each in state.population.by_id.values()
        ],
        "migrations": [(places[move.candidate], move.target) for move in timeline.migrations],
        "frontier": [places[candidate.id] for candidate in archive.length_frontier()],
        "grid": [(cell, places[candidate.id]) for cell, candidate in archive.grid().items()],
    }


def _scored(score: float) -> dict[str, float | str]:
    return {"score": score, "text": figures.mean(score)}
