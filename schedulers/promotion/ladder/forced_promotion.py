"""The stagnation guard: forced promotion from a rung that nothing has left for a while."""

from collections.abc import Mapping

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.stagnation import idle_rounds


def forced(state: RunState, estimates: Mapping[CandidateState, float]) -> Decided | None:
    """Move up the best candidate of a rung that nothing has left for `force_after` rounds."""
    for rung in reversed(range(state.spec.sizes.last_rung)):
        if idle_rounds(state, rung) < state.spec.ladder.force_after:
            continue
        latest = (
            each.candidate for each in state.progress.finishers[rung][-TUNING.forced_window :]
        )
        stuck = [each for each in latest if each.rung == rung and _was_stopped_by_the_gate(each)]
        if state.spec.limits.target is None:  # with one, they wait on purpose until they near it
            stuck += [each for each in state.population.queued.values() if each.rung == rung]
        if stuck:
            best = max(stuck, key=estimates.__getitem__)
            return Decided(candidate=best.id, rung=rung, verdict="forced")
    return None


def _was_stopped_by_the_gate(candidate: CandidateState) -> bool:
    """Return whether the gate pruned it, and not a crash, its strategy's minimum or a queue."""
    by_gate = candidate.status == "pruned" and candidate.verdict and candidate.verdict.by == "gate"
    return bool(by_gate and candidate.scored) and traits_of(candidate.strategy).min_gain is None
