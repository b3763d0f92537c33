"""Rows with what each of some candidates made of them, as reports and pages show them."""

from collections.abc import Sequence
from typing import NamedTuple

from evofleet.infra.store import reads
from evofleet.infra.store.protocols import StoredRun
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.state.candidate_state import CandidateState

_AT_ONCE = 20  # rows, which may hold images


class Side(NamedTuple):
    """One candidate's result on a row."""

    outcome: Outcome
    trace: Trace


class ShownRow(NamedTuple):
    example: Example  # without its columns and messages
    sides: list[Side]


async def shown_rows(
    run: StoredRun, candidates: Sequence[CandidateState], rows: Sequence[str]
) -> list[ShownRow]:
    """Return these rows, on each of which every one of `candidates` has an outcome."""
    shown = []
    for some in (rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE)):
        traces = {each: await reads.traces(run, each.id, some) for each in candidates}
        for row in await reads.examples(run, some):
            sides = [Side(each.outcomes[row.id], traces[each][row.id]) for each in candidates]
            shown.append(ShownRow(row.model_copy(update={"row": "{}", "chat": None}), sides))
    return shown
