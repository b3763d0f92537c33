"""What the dashboard's pages are sent."""

from typing import Any

from evofleet.client.reading import Reading
from evofleet.client.reviewing import changes, member_of, row_changes
from evofleet.pipelines import scorecards, wording
from evofleet.pipelines.diffs import diff, whole_text
from evofleet.pipelines.members import Member
from evofleet.pipelines.strategies import MERGE

_RELATIVES = 50
_HEADLINES: Any = {
    "gain": True,
    "best": {"id", "text", "val", "test"},
    "seed": {"id", "val", "test"},
}


def run_payload(reading: Reading) -> dict[str, Any]:
    """It holds no candidate's text, so that it stays small."""
    ledger, history = reading.view.ledger, reading.view.history
    status, result, archive = reading.status(), reading.result(), ledger.archive
    places = {id: place for place, id in enumerate(ledger.members)}
    return {
        "status": status,
        "headline": wording.headline(status),
        "verdict": result and wording.verdict(result),
        "result": result and result.model_dump(mode="json", include=_HEADLINES),
        "warnings": list(dict.fromkeys([*status.warnings, *(result.warnings if result else ())])),
        "moments": [moment._asdict() for moment in history.moments],
        "candidates": [
            {
                "id": member.id,
                "parent": places[member.parent.id] if member.parent else None,
                "mate": places[member.entry.parents[1]] if member.entry.strategy == MERGE else None,
                "island": member.entry.island,
                "depth": member.depth,
                "strategy": member.entry.strategy,
                "status": member.status,
                "length": member.entry.candidate.length,
                "score": archive.quality(member, ledger.scale)
                if member.status == "archived"
                else None,
            }
            for member in ledger.members.values()
        ],
        "migrations": [(places[move.candidate], move.target) for move in history.migrations],
        "frontier": [places[member.id] for member in archive.length_frontier(ledger.scale)],
        "grid": [(cell, places[member.id]) for cell, member in archive.grid(ledger.scale).items()],
    }


async def candidate_payload(reading: Reading, id: str) -> dict[str, Any]:
    run, ledger = reading.view.run, reading.view.ledger
    member = member_of(ledger, id)
    parent, candidate = member.parent, member.entry.candidate
    seed = [member, *member.lineage()][-1]
    children = [child for child in member.children if isinstance(child, Member)]
    return {
        **_mention(member),
        "is_best": member is ledger.best,
        "island": member.entry.island,
        "depth": member.depth,
        "length": candidate.length,
        "verdict": member.verdict,
        "val": scorecards.val_score(ledger, member),
        "text": whole_text(candidate),
        "parents": [_mention(ledger.members[id]) for id in member.entry.parents],
        "children": list(map(_mention, children[:_RELATIVES])),
        "from_parent": parent and diff(parent.entry.candidate, candidate),
        "from_seed": parent and diff(seed.entry.candidate, candidate),
        "shown": await row_changes(run, None, parent, member.shown) if parent else [],
        "changes": await changes(run, ledger, parent, member, list(member.outcomes)),
    }


def _mention(member: Member) -> dict[str, Any]:
    return {"id": member.id, "strategy": member.entry.strategy, "status": member.status}
