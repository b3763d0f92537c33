"""The promotion threshold: what a child must do on a rung, and against whom."""

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Threshold
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.rung_sizes import LADDERS
from evofleet.schedulers.proposal.score_estimates import train_offset


def threshold_for(
    state: RunState, parent: CandidateState, strategy: str, rung: int
) -> Threshold | None:
    """Return the threshold against the parent or, on val rows that it lacks, against the baseline.

    The baseline must then be beaten by the parent's own lead over it, shrunk, since a parent is
    picked for scores that are optimistic (the winner's curse).
    """
    spec, baseline, archive = state.spec, state.baseline, state.archive
    min_gain, tolerance = _terms(spec, strategy, rung)
    if min_gain is None and rung == spec.sizes.last_rung:
        return None
    has_rows = rung == 0 or parent.prefix["val"] >= spec.sizes.rungs[rung - 1]
    if has_rows or min_gain is None or baseline is None:
        rival = parent if has_rows else baseline or parent
        return Threshold(against=rival.id, lead=min_gain, slack=tolerance)
    size = spec.sizes.rungs[rung - 1]
    shrink = next(by for share, by in TUNING.lead_shrinkage if size <= share * spec.sizes.val)
    quality = archive.quality(baseline)
    ahead = shrink * (parent.mean(state.score_range, train_offset(archive)) - quality)
    if rung == spec.sizes.last_rung:  # a guess about the parent must not cost a new best score
        ahead = min(ahead, archive.quality(archive.best or baseline) - quality)
    return Threshold(against=baseline.id, lead=min_gain + ahead, slack=tolerance)


def _terms(spec: Spec, strategy: str, rung: int) -> tuple[float | None, float]:
    """Return the minimum gain and the tolerance."""
    ladder, last, traits = spec.ladder, rung == spec.sizes.last_rung, traits_of(strategy)
    tolerance = LADDERS[ladder.ladder].tolerance if ladder.tolerance is None else ladder.tolerance
    if traits.min_gain:
        return traits.min_gain(spec.proposing), tolerance if traits.shortens and not last else 0
    if ladder.rung_tolerances:
        return -ladder.rung_tolerances[max(0, rung - 1)], 0
    if last or ladder.ladder == "none":
        return None, 0
    return (ladder.halving_gain, 0) if ladder.gate == "halving" else (0, tolerance)
