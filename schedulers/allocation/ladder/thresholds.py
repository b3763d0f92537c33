"""What a child must do on a rung, and against whom."""

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import Threshold
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import COMPRESSION, MERGE
from evofleet.schedulers.limits.rung_sizes import PRESETS
from evofleet.schedulers.proposal.score_estimates import train_offset

# How much of an absent parent's lead over the baseline is asked for, up to each share of val.
_SHRINK = ((0.35, 0.7), (0.999, 0.85), (1, 1.0))


def bar_for(state: RunState, parent: CandidateState, strategy: str, rung: int) -> Threshold | None:
    """Against the parent or, on val rows that the parent never met, against the baseline.

    The baseline must then be beaten by the parent's own lead over it, shrunk, since a parent is
    picked for scores that flatter it.
    """
    spec, baseline = state.spec, state.baseline
    lead, slack = _terms(spec, strategy, rung)
    if lead is None and rung == spec.sizes.last_rung:
        return None
    has_met = rung == 0 or parent.prefix["val"] >= spec.sizes.rungs[rung - 1]
    if has_met or lead is None or baseline is None:
        rival = parent if has_met else baseline or parent
        return Threshold(against=rival.id, lead=lead, slack=slack)
    size = spec.sizes.rungs[rung - 1]
    shrink = next(factor for share, factor in _SHRINK if size <= share * spec.sizes.val)
    quality = state.archive.quality(baseline)
    ahead = shrink * (parent.mean(state.score_range, train_offset(state)) - quality)
    if rung == spec.sizes.last_rung:  # a guess about the parent must not cost a new record
        best = state.archive.best or baseline
        ahead = min(ahead, state.archive.quality(best) - quality)
    return Threshold(against=baseline.id, lead=lead + ahead, slack=slack)


def _terms(spec: Spec, strategy: str, rung: int) -> tuple[float | None, float]:
    """The lead and the slack."""
    ladder, last = spec.ladder, rung == spec.sizes.last_rung
    slack = PRESETS[ladder.ladder].tolerance if ladder.tolerance is None else ladder.tolerance
    if strategy == COMPRESSION:
        return -spec.proposing.compress_tolerance, 0 if last else slack
    if strategy == MERGE:
        return spec.proposing.merge_uplift, 0
    if ladder.rung_tolerances:
        return -ladder.rung_tolerances[max(0, rung - 1)], 0
    if last or ladder.ladder == "none":
        return None, 0
    return (ladder.halving_gain, 0) if ladder.gate == "halving" else (0, slack)
