"""Stagnation guards. Rounds overlap, so they count the proposals that have ended."""

from bisect import bisect_left

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import COMPRESSION, MERGE

_LATEST = 64  # of a rung's verdicts


def idle_rounds(state: RunState, rung: int) -> int:
    """Whole rounds, on every island, begun and ended since `rung` last made progress.

    Progress is a candidate moving up from the rung or, on the last, a better best score.
    """
    closed, search = state.proposals.closed, state.spec.search
    since = len(closed) - bisect_left(closed, state.progress.last_advance.get(rung, 0))
    return since // (search.width * search.islands)


def forced(state: RunState, estimate: dict[CandidateState, float]) -> Decided | None:
    """Moves up the best candidate of a rung that nothing has left for `force_after` rounds."""
    for rung in reversed(range(state.spec.sizes.last_rung)):
        if idle_rounds(state, rung) < state.spec.ladder.force_after:
            continue
        latest = (each.candidate for each in state.progress.finishers[rung][-_LATEST:])
        stuck = [m for m in latest if m.rung == rung and _was_stopped_by_the_gate(m)]
        if state.spec.limits.target is None:  # with one, they wait on purpose until they near it
            stuck += [m for m in state.population.queued.values() if m.rung == rung]
        if stuck:
            best = max(stuck, key=estimate.__getitem__)
            return Decided(candidate=best.id, rung=rung, verdict="forced")
    return None


def _was_stopped_by_the_gate(candidate: CandidateState) -> bool:
    """Not where it failed a rule of its own, or was dropped from a queue."""
    by_gate = candidate.status == "pruned" and candidate.verdict and candidate.verdict.by == "gate"
    return bool(by_gate) and candidate.strategy not in (MERGE, COMPRESSION)
