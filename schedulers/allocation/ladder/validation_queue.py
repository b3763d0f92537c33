"""The islands' queues: who leaves them for a val rung, and who is dropped from them."""

from collections import Counter
from itertools import islice

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import COMPRESSION, TEMPERATURE
from evofleet.schedulers.limits.budget import Budget
from evofleet.schedulers.proposal.score_estimates import TOP

# Val rows admitted for each train row. Val only confirms; train rows are what the search runs on.
# With a target it gets fewer, as those that may reach the target do not wait for their turn.
_VERIFY_RATIO, _VERIFY_RATIO_TO_A_TARGET = 0.4, 0.06
_THRIFTY_MARGIN = 0.02  # of the scale, as a leader's estimate flatters it


def next_up(
    state: RunState,
    budget: Budget,
    leaders: list[CandidateState],
    estimate: dict[CandidateState, float],
    search_over: bool,
) -> CandidateState | None:
    """The best queued candidate that is worth its val rows, if it can be finished."""
    if state.baseline is None or state.best is None:
        return None
    for place, candidate in enumerate(leaders):
        ahead = estimate[candidate] > estimate[state.best]
        if candidate.status != "queued" or not (ahead or _is_owed_val(state, candidate)):
            continue
        could_win = ahead and place < TOP
        due = _is_owed_val(state, candidate) or (
            could_win and (search_over or _val_is_due(state, estimate[candidate]))
        )
        # What was held back pays for one candidate: the leader, once all else is known.
        is_last = (ahead or is_variant(state, candidate)) and search_over and not state.jobs.open
        if not (due or is_last):
            continue
        rows = state.spec.sizes.val - candidate.prefix["val"]
        can_spare = budget.lacks(rows, "search") in (None, "max_seconds")
        if (due if can_spare else is_last) and not budget.lacks(rows, "verify"):
            return candidate
    return None


def to_finish(
    state: RunState,
    budget: Budget,
    leaders: list[CandidateState],
    estimate: dict[CandidateState, float],
) -> list[CandidateState]:
    """Of the leaders ahead of the best: those begun, then the first that can be finished."""
    if state.best is None or "verify" in state.jobs.exhausted:
        return []
    screened = (m for m in leaders if m.parent and m.rung and m.status != "archived")
    ahead = [candidate for candidate in screened if estimate[candidate] > estimate[state.best]]
    begun = {job.candidate for job in state.jobs.open.values() if job.is_prefetch}
    val = state.spec.sizes.val
    fits = (
        candidate
        for candidate in ahead
        if not budget.lacks(val - candidate.prefix["val"], "verify")
    )
    return [*(candidate for candidate in ahead if candidate.id in begun), *islice(fits, 1)]


def overflow(state: RunState, leaders: list[CandidateState]) -> Decided | None:
    """Drops the last in a queue that is past its limit."""
    limit = state.spec.ladder.queue_limit
    if len(state.population.queued) <= limit:
        return None
    queued = [
        candidate for candidate in leaders if candidate.status == "queued" and not candidate.is_seed
    ]
    lengths = Counter(candidate.island for candidate in queued)
    for candidate in reversed(queued):
        if lengths[candidate.island] > limit:
            return Decided(
                candidate=candidate.id, rung=candidate.rung, verdict="pruned", by="queue"
            )
    return None


def is_variant(state: RunState, candidate: CandidateState) -> bool:
    """A shorter text or a finalist's temperature: it is wanted whether or not it gains."""
    strategy = candidate.strategy
    return strategy == COMPRESSION or (strategy == TEMPERATURE and bool(state.lifecycle.finalists))


def _is_owed_val(state: RunState, candidate: CandidateState) -> bool:
    """Whether it is measured even if it is no leader."""
    return (
        (candidate.verdict is not None and candidate.verdict.verdict == "forced")
        or is_variant(state, candidate)
        or state.spec.ladder.ladder == "none"
    )


def _val_is_due(state: RunState, estimate: float) -> bool:
    admitted, target = state.jobs.admitted_rows, state.spec.limits.target
    if state.spec.search.preset == "thrifty":
        if any(other.rung for other in state.population.measuring.values()):
            return False
        if target is not None:
            return estimate >= target + _THRIFTY_MARGIN * state.score_range.span
    ratio = _VERIFY_RATIO if target is None else _VERIFY_RATIO_TO_A_TARGET
    urgent = target is not None and estimate >= target
    return urgent or admitted["verify"] <= ratio * admitted["search"]
