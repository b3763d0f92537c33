"""Among candidates that val cannot tell apart, the one that is cheaper to serve wins."""

from collections.abc import Iterable, Sequence
from math import log2, sqrt

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.score_range import ROUNDING

# A significance test would call most real gains a tie, so the margin is far narrower. At its widest
# the costlier candidate is the better one about two times in three.
_ERRORS_PER_DOUBLING, _MOST_ERRORS = 0.25, 0.5  # standard errors of the paired difference
_LEAST_SAVING = 0.1  # less may be the chance length of the replies


def cheapest_equal(
    top: CandidateState, others: Iterable[CandidateState], rows: Sequence[str], lowest: float
) -> CandidateState:
    """Return the cheapest of those that trail `top` by less than their saving excuses, or `top`."""
    own = _serving_cost(top, rows)

    def is_equal(other: CandidateState, cost: float) -> bool:
        pair = compare(other.outcomes, top.outcomes, rows, failure_score=lowest)
        if not pair.count:
            return False
        error = sqrt(max(0, sum(d * d for d in pair.differences) - pair.total**2 / pair.count))
        excused = min(_MOST_ERRORS, _ERRORS_PER_DOUBLING * log2(own / cost))
        return pair.total >= -excused * error - ROUNDING

    costs = {other: _serving_cost(other, rows) for other in others}
    cheaper = (other for other, cost in costs.items() if 0 < cost <= (1 - _LEAST_SAVING) * own)
    return next((c for c in sorted(cheaper, key=costs.__getitem__) if is_equal(c, costs[c])), top)


def _serving_cost(candidate: CandidateState, rows: Sequence[str]) -> float:
    """Return its mean dollars for a row, or else its mean tokens, or 0 if neither is known."""
    measured = [candidate.outcomes[row].objectives for row in rows]
    for name in ("cost", "tokens"):
        if values := [each[name] for each in measured if each.get(name)]:
            return sum(values) / len(values)
    return 0
