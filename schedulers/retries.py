"""Tries again the rows that met a provider's outage, whatever the evaluation policy is.

Only rows that can change the result are worth it: the val and must-pass rows of the seeds, of the
best and of those that could be the best, and then the test rows.
"""

from collections.abc import Iterator
from itertools import islice

from evofleet.pipelines.data.examples import Split, split_of
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.jobs import VALIDATE, Purpose
from evofleet.pipelines.state.log_entries import Admitted
from evofleet.pipelines.state.run_state import RunState
from evofleet.schedulers import jobs
from evofleet.schedulers.limits import concurrency
from evofleet.schedulers.promotion.policy import ScoreRows
from evofleet.schedulers.promotion.situation import Situation

RETRIES = 2  # of one row, each with all the attempts that the gateway gives a call


def next_retry(situation: Situation, *, is_ending: bool) -> Admitted | None:
    """Return a job that tries some unanswered rows again, if one is due.

    A row's first retry goes out once the provider answers again. Its last is kept until the phase
    `is_ending`, which gives a long outage the most time to pass.
    """
    state, evaluations = situation.state, situation.state.evaluations
    if not 0 < evaluations.successes < evaluations.count:
        return None
    if not is_ending and (evaluations.in_outage or situation.in_flight.full):
        return None
    purpose: Purpose = VALIDATE if _is_searching(state) else "test"
    if purpose in state.jobs.exhausted or not _has_time(situation):
        return None
    split: Split = "test" if state.lifecycle.selected else "val"
    binding = state.spec.must_pass if split == "val" else ()
    taken = (*state.jobs.open.values(), *state.jobs.dead.values())
    busy = {job.candidate for job in taken if job.retry}
    size = concurrency.chunk_size(state.spec, situation.usage)
    for retry in range(1, RETRIES + 1 if is_ending else RETRIES):
        for candidate in _candidates(state):
            due = (
                row
                for row in sorted(candidate.unanswered)
                if (split_of(row) == split or row in binding)
                and candidate.outcomes[row].is_due(retry)
            )
            if candidate.id not in busy and (rows := tuple(islice(due, size))):
                step = ScoreRows(purpose, candidate, rows, gated=False)
                job = jobs.scoring_job(situation, step).job
                return Admitted(job=job.model_copy(update={"retry": retry}))
    return None


def are_awaited(situation: Situation) -> bool:
    """Return whether a retry is open, with time left to wait for it."""
    return any(job.retry for job in situation.state.jobs.open.values()) and _has_time(situation)


def _candidates(state: RunState) -> Iterator[CandidateState]:
    """Yield those whose unanswered rows could change the result."""
    archive, best = state.archive, state.best
    yield from state.population.seeds
    if best is None:
        return
    yield best
    if _is_searching(state):
        to_beat = archive.quality(best)
        yield from (c for c in archive.elites if c.unanswered and archive.ceiling(c) >= to_beat)
        queued = state.population.queued.values()
        yield from (c for c in queued if not c.unanswered.isdisjoint(state.spec.must_pass))


def _is_searching(state: RunState) -> bool:
    return not (state.lifecycle.selected or state.spec.is_score_only)


def _has_time(situation: Situation) -> bool:
    state = situation.state
    return situation.budget.has_time_for(2 * state.spec.sizes.test if _is_searching(state) else 0)
