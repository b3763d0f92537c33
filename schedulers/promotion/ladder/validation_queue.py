"""The islands' queues: who leaves them for a val rung, and who is dropped from them."""

from collections import Counter
from itertools import islice

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import VALIDATE
from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.strategies import traits_of
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.budget import Budget


def next_up(
    state: RunState,
    budget: Budget,
    leaders: list[CandidateState],
    estimates: dict[CandidateState, float],
    search_over: bool,
) -> CandidateState | None:
    """Return the best queued candidate that is worth its val rows, if the budget can finish them.

    Validations may overlap: a cap on them changed the simulated time to a target by under 2%.
    """
    if state.baseline is None or state.best is None:
        return None
    for place, candidate in enumerate(leaders):
        ahead = estimates[candidate] > estimates[state.best]
        if candidate.status != "queued" or not (ahead or _is_always_validated(state, candidate)):
            continue
        could_win = ahead and place < TUNING.validated_leaders
        due = _is_always_validated(state, candidate) or (
            could_win and (search_over or _val_is_due(state, estimates[candidate]))
        )
        # The reserved budget pays for one candidate: the leader, once all else is known.
        is_last = (ahead or is_variant(state, candidate)) and search_over and not state.jobs.open
        if not (due or is_last):
            continue
        rows = state.spec.sizes.val - candidate.prefix["val"]
        can_spare = budget.lacks(rows, "search") in (None, "max_seconds")
        if (due if can_spare else is_last) and not budget.lacks(rows, VALIDATE):
            return candidate
    return None


def to_finish(
    state: RunState,
    budget: Budget,
    leaders: list[CandidateState],
    estimates: dict[CandidateState, float],
) -> list[CandidateState]:
    """Return the leaders whose validation should be finished now that time is short.

    Of those ahead of the best, they are the ones under way, and then the first that the budget can
    finish.
    """
    if state.best is None or VALIDATE in state.jobs.exhausted:
        return []
    passed = (each for each in leaders if each.parent and each.rung and each.status != "archived")
    ahead = [candidate for candidate in passed if estimates[candidate] > estimates[state.best]]
    begun = {job.candidate for job in state.jobs.open.values() if job.is_ungated_val}
    val = state.spec.sizes.val
    fits = (
        candidate
        for candidate in ahead
        if not budget.lacks(val - candidate.prefix["val"], VALIDATE)
    )
    return [*(candidate for candidate in ahead if candidate.id in begun), *islice(fits, 1)]


def overflow(spec: Spec, population: Population, leaders: list[CandidateState]) -> Decided | None:
    """Prune the last candidate of an island's queue that is past its limit."""
    limit = spec.ladder.queue_limit
    if len(population.queued) <= limit:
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
    """Return whether a candidate is wanted even without a gain.

    A shorter text is, a finalist at another temperature, and one that passes more must-pass rows.
    """
    traits = traits_of(candidate.strategy)
    is_finalist = traits.varies_temperature and bool(state.lifecycle.finalists)
    return traits.shortens or is_finalist or passes_more(state, candidate)


def passes_more(state: RunState, candidate: CandidateState) -> bool:
    """Return whether a candidate fails fewer must-pass rows than the best so far."""
    unmet = state.archive.unmet
    return state.best is not None and unmet(candidate) < unmet(state.best)


def _is_always_validated(state: RunState, candidate: CandidateState) -> bool:
    """Return whether a candidate is scored on val even if it is not a leader."""
    return (
        (candidate.verdict is not None and candidate.verdict.verdict == "forced")
        or is_variant(state, candidate)
        or state.spec.ladder.ladder == "none"
    )


def _val_is_due(state: RunState, estimate: float) -> bool:
    """Return whether val is short of its share of rows, or `estimate` may reach the target."""
    admitted, target = state.jobs.admitted_rows, state.spec.limits.target
    if state.spec.search.preset == "thrifty":
        if any(other.rung for other in state.population.measuring.values()):
            return False
        if target is not None:
            return estimate >= target + TUNING.thrifty_margin * state.observed_range.span
    ratio = TUNING.val_ratio if target is None else TUNING.val_ratio_with_target
    urgent = target is not None and estimate >= target
    return urgent or admitted[VALIDATE] <= ratio * admitted["search"]
