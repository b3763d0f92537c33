"""The rules that end a search."""

from math import ceil, sqrt
from statistics import fmean, pstdev
from typing import NamedTuple

from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import StopReason
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.schedulers.limits import convergence
from evofleet.schedulers.limits.budget import Budget

_FEWEST_ROWS, _MOST_SKIPPED = 10, 0.7
_SURE = 2  # standard errors


class Stop(NamedTuple):
    reason: StopReason
    detail: str = ""


def goal_reached(state: RunState) -> Stop | None:
    """By a score over all of val."""
    if state.best is None:
        return None
    quality, target = state.archive.quality(state.best), state.spec.limits.target
    if target is not None and quality >= target - ROUNDING:
        return Stop("target")
    return Stop("perfect") if state.spec.scoring.bounded and quality == 1 else None


def early_winner(state: RunState) -> CandidateState | None:
    """One that `speed_bias` lets claim the target before it has met all of val.

    On an unbroken prefix of at least (1 - 0.7 * bias) of val, its mean must exceed the target by
    2 * (1 - bias) standard errors.
    """
    spec = state.spec
    bias, target = spec.ladder.speed_bias, spec.limits.target
    if not bias or target is None:
        return None
    fewest = max(_FEWEST_ROWS, ceil((1 - _MOST_SKIPPED * bias) * spec.sizes.val))
    for candidate in (*state.population.measuring.values(), *state.population.queued.values()):
        if (rows := candidate.prefix["val"]) >= fewest:
            scores = state.score_range.values(candidate.outcomes, first_rows("val", rows))
            error = pstdev([*scores, *state.evaluations.extremes]) / sqrt(rows)
            if fmean(scores) - _SURE * (1 - bias) * error >= target - ROUNDING:
                return candidate
    return None


def out_of_rounds(state: RunState) -> Stop | None:
    search, rounds = state.spec.search, state.spec.limits.max_rounds
    fewest = min(state.proposals.by_island[island] for island in range(search.islands))
    return Stop("max_rounds") if rounds and fewest >= rounds * search.width else None


def out_of_means(budget: Budget, children: int) -> Stop | None:
    """Whether a limit rules out one more proposal with this many children."""
    rows = (1 + children) * budget.state.spec.sizes.screen
    limit = budget.lacks(rows, "search", reflections=1)
    return Stop(limit) if limit else None


def converged(state: RunState) -> Stop | None:
    """It can lapse, as when a last contender sets a record."""
    if state.best is None:
        return None
    best = state.archive.quality(state.best)
    epochs = convergence.epoch_ends(state.progress, state.spec)
    why = convergence.why_converged(epochs, best, state.spec, state.score_range)
    if why and len(state.population.by_id) == len(state.population.seeds):
        why = "No proposal gave a child that could be tried."
    return Stop("converged", why) if why else None


def nothing_scores(state: RunState) -> str | None:
    """The error, where a seed's whole screen failed and no evaluation has ever succeeded."""
    if state.evaluations.successes or all(
        seed.missing(seed.minibatch) for seed in state.population.seeds
    ):
        return None
    return f"every evaluation failed. The first:\n{state.evaluations.failures[0].error}"
