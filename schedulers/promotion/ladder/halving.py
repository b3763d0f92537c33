"""Pruning by rank, among the children that have passed the gate.

With the option `keep`, only the largest gains of each round go on to val. With the gate `halving`,
only the top `halving_share` of a cohort go on from each rung.
"""

from math import ceil
from typing import Literal

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.run_state import RunState
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.promotion.ladder.validation_queue import is_variant

Standing = Literal["kept", "waiting", "cut"]


def standings(state: RunState, search_over: bool) -> dict[CandidateState, Standing]:
    """Return whether each queued child that a cut applies to is kept, is cut, or must wait."""
    if state.spec.search.keep is None and state.spec.ladder.gate != "halving":
        return {}
    return {
        candidate: _in_round(state, candidate, search_over)
        if candidate.rung == 1
        else _on_val(state, candidate)
        for candidate in state.population.queued.values()
        if candidate.verdict
        and candidate.verdict.gain is not None
        and not is_variant(state, candidate)
    }


def _in_round(state: RunState, candidate: CandidateState, search_over: bool) -> Standing:
    """Rank a child among those of its round, by each one's gain over its own parent."""
    search, ladder, island = state.spec.search, state.spec.ladder, candidate.island
    cohort = [
        each
        for each in state.proposals.rounds[island, candidate.round]
        if not is_variant(state, each)
    ]
    unproposed = (
        state.proposals.by_island[island] < candidate.round * search.width and not search_over
    )
    childless = any(
        (job.island, job.round, job.candidate) == (island, candidate.round, None)
        for job in state.jobs.open.values()
    )
    undecided = state.jobs.open and any(child.verdict is None for child in cohort)
    if unproposed or childless or undecided:
        return "waiting"
    quota = search.keep or len(cohort)
    if ladder.gate == "halving":
        quota = min(quota, _top(ladder.halving_share, len(cohort)))
    gains = {child: child.minibatch_gain for child in cohort if child.minibatch_gain is not None}
    improves = search.keep is None or gains[candidate] > 0
    best = sorted(gains, key=lambda child: -gains[child])[:quota]
    return "kept" if improves and candidate in best else "cut"


def _on_val(state: RunState, candidate: CandidateState) -> Standing:
    """Rank a child among the rung's latest finishers, since few reach val together."""
    ladder, finishers = state.spec.ladder, state.progress.finishers[candidate.rung - 1]
    if ladder.gate != "halving":
        return "kept"
    place = next(i for i in reversed(range(len(finishers))) if finishers[i].candidate is candidate)
    rows = first_rows("val", state.spec.sizes.rungs[candidate.rung - 2])
    totals = [
        sum(state.score_range.values(each.candidate.outcomes, rows))
        for each in finishers[max(0, place + 1 - TUNING.val_cohort) : place + 1]
        if not each.candidate.missing(rows)
    ]
    if candidate.missing(rows):
        return "waiting" if state.jobs.open else "kept"
    better = sum(total > totals[-1] for total in totals)
    return "kept" if better < _top(ladder.halving_share, len(totals)) else "cut"


def _top(share: float, size: int) -> int:
    return ceil(round(share * size, 6))
