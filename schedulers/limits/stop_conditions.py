"""The rules that end a search."""

from math import ceil, sqrt
from statistics import fmean, pstdev
from typing import NamedTuple

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.data.examples import first_rows
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.job_board import JobBoard
from evofleet.pipelines.state.jobs import VALIDATE
from evofleet.pipelines.state.lifecycle import Lifecycle
from evofleet.pipelines.state.log_entries import StopReason
from evofleet.pipelines.state.population import Population
from evofleet.pipelines.state.proposal_stats import ProposalStats
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits import convergence
from evofleet.schedulers.limits.budget import Budget

_MOST_POISON_JOBS = 3  # of different candidates
_STREAK_ROWS, _STREAK_CANDIDATES = 20, 3  # one prompt, or a few rows, may be refused on their own


class Stop(NamedTuple):
    """Why a search ends."""

    reason: StopReason
    detail: str = ""


def goal_reached(state: RunState) -> Stop | None:
    """Stop where the best candidate's score on all of val meets the target, or is perfect."""
    if state.best is None or state.archive.unmet(state.best):
        return None
    quality, target = state.archive.quality(state.best), state.spec.limits.target
    if target is not None and quality >= target - ROUNDING:
        return Stop("target")
    return Stop("perfect") if state.spec.scoring.bounded and quality == 1 else None


def early_winner(state: RunState) -> CandidateState | None:
    """Return a candidate that `speed_bias` lets claim the target on a part of val.

    The part is an unbroken prefix, and the candidate's mean on it must exceed the target by a
    margin. A higher bias shrinks both: see the `early_win` constants.
    """
    spec = state.spec
    bias, target = spec.ladder.speed_bias, spec.limits.target
    if not bias or target is None:
        return None
    fewest = max(
        TUNING.early_win_rows, ceil((1 - TUNING.early_win_skipped * bias) * spec.sizes.val)
    )
    for candidate in (*state.population.measuring.values(), *state.population.queued.values()):
        if state.archive.unmet(candidate):
            continue
        if len(rows := answered(first_rows("val", candidate.prefix["val"]), candidate)) >= fewest:
            scores = state.score_range.values(candidate.outcomes, rows)
            inputs = len({candidate.outcomes[row].copy_of or row for row in rows})
            error = pstdev([*scores, *state.evaluations.extremes]) / sqrt(inputs)
            if fmean(scores) - TUNING.early_win_errors * (1 - bias) * error >= target - ROUNDING:
                return candidate
    return None


def out_of_rounds(spec: Spec, proposals: ProposalStats) -> Stop | None:
    """Stop once every island has had `max_rounds`."""
    search, rounds = spec.search, spec.limits.max_rounds
    fewest = min(proposals.by_island[island] for island in range(search.islands))
    return Stop("max_rounds") if rounds and fewest >= rounds * search.width else None


def out_of_budget(budget: Budget, children: int) -> Stop | None:
    """Stop where a limit rules out one more proposal with this many children."""
    spec = budget.state.spec
    rows = (1 + children) * spec.sizes.minibatch + children * len(spec.must_pass)
    limit = budget.lacks(rows, "search", reflections=1)
    return Stop(limit) if limit else None


def converged(state: RunState) -> Stop | None:
    """Stop where the convergence check says so. A late new best score lifts that again."""
    if state.best is None:
        return None
    best = state.archive.quality(state.best)
    epochs = convergence.epoch_ends(state.progress, state.spec)
    why = convergence.why_converged(epochs, best, state.spec, state.observed_range)
    if why and len(state.population.by_id) == len(state.population.seeds):
        why = "No proposal gave a child that could be tried."
    return Stop("converged", why) if why else None


def nothing_scores(population: Population, evaluations: EvaluationStats) -> str | None:
    """Return the error, if a seed's whole minibatch failed and nothing has ever been scored."""
    if evaluations.successes or all(seed.missing(seed.minibatch) for seed in population.seeds):
        return None
    return f"every evaluation failed. The first:\n{evaluations.failures[0].error}"


def provider_fails(evaluations: EvaluationStats, usage: UsageCounters) -> str | None:
    """Return the error, if the provider has stopped answering in a way that no error explains.

    Errors come back sooner than replies, so a streak counts only once no call is open.
    """
    streak = evaluations.streak
    if usage.open_evals or len(streak) < _STREAK_ROWS:
        return None
    if len({scored.candidate for scored in streak}) < _STREAK_CANDIDATES:
        return None
    last = streak[-1].outcome.error
    return f"the provider answered none of the last {len(streak):,} evaluations. The last:\n{last}"


def kills_workers(jobs: JobBoard, lifecycle: Lifecycle) -> str | None:
    """Return the error, if dead-lettered jobs leave no true result or more would follow."""
    dead = jobs.dead.values()
    culprits = {job.candidate or job.id for job in dead}
    if len(culprits) < _MOST_POISON_JOBS and all(j.purpose in ("search", VALIDATE) for j in dead):
        return None
    return f"it cannot go on without work that kills its workers. {lifecycle.warnings[-1]}"
