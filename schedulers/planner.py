"""The scheduler's next decision, as a pure function of a run's state and usage.

A run has three phases: the search, the selection of the best, and test. Within the search, the
evaluation policy says what to score and when to propose.
"""

from collections.abc import Iterable
from random import Random

from evofleet.pipelines.data.examples import Split
from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.log_entries import Admitted, Decided, Halted, Selected, Staged
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers import jobs, retries
from evofleet.schedulers.limits import stop_conditions
from evofleet.schedulers.limits.stop_conditions import Stop
from evofleet.schedulers.promotion.policy import Propose, ScoreRows
from evofleet.schedulers.promotion.registry import policy_of
from evofleet.schedulers.promotion.situation import Situation
from evofleet.schedulers.proposal import next_proposal, temperature_stage
from evofleet.schedulers.proposal.next_proposal import ProposalRequest

Decision = Admitted | Decided | Staged | Selected | Halted
_FINISHED = Halted(state="finished")


def decide(state: RunState, usage: UsageCounters) -> Decision | None:
    """Return one decision, or None until something happens.

    Recovery needs no rules of its own: whatever a candidate still lacks is admitted again.
    """
    situation, spec = Situation(state, usage), state.spec
    error = None
    if not spec.is_score_only:
        error = stop_conditions.nothing_scores(state.population, state.evaluations)
        error = error or stop_conditions.provider_fails(state.evaluations, usage)
    if error := error or stop_conditions.kills_workers(state.jobs, state.lifecycle):
        return Halted(state="failed", error=error)
    decision = _next_in_phase(situation)
    is_ending = isinstance(decision, Selected) or decision == _FINISHED
    if retry := retries.next_retry(situation, is_ending=is_ending):
        return retry
    return None if is_ending and retries.are_awaited(situation) else decision


def _next_in_phase(situation: Situation) -> Decision | None:
    state, spec = situation.state, situation.state.spec
    if spec.is_score_only:
        return _score_side_by_side(situation, state.population.seeds, "val", spec.sizes.val)
    if state.lifecycle.selected:
        pair = dict.fromkeys(filter(None, (state.baseline, state.best)))
        return _score_side_by_side(situation, pair, "test", spec.sizes.test)
    return _end_at_once(situation) or _search(situation)


def _end_at_once(situation: Situation) -> Selected | Halted | None:
    """End the search without waiting for its open jobs, at the goal or when time is up."""
    state, goal = situation.state, situation.goal
    has_baseline = state.baseline is not None
    if goal and has_baseline and not _is_shortening(situation):
        return _select(state, goal)
    if has_baseline and not goal and (winner := stop_conditions.early_winner(state)):
        return Selected(candidate=winner.id, reason="target")
    if not situation.budget.has_time_for(2 * state.spec.sizes.test if has_baseline else 0):
        return _select(state, goal or Stop("max_seconds"))
    return None


def _search(situation: Situation) -> Decision | None:
    """Carry out the evaluation policy's first possible step, or end the stage if it has none."""
    state = situation.state
    temperature = temperature_stage.probe_due(state)
    if temperature is not None and not state.jobs.exhausted:
        return None if state.jobs.open else jobs.probe_job(situation, temperature)
    for step in policy_of(state.spec).next_steps(situation):
        if isinstance(step, Decided):
            return step
        if isinstance(step, ScoreRows):
            return jobs.scoring_job(situation, step)
        if admitted := _propose(situation, step):
            return admitted
    return None if state.jobs.open or situation.in_flight.full else _end_stage(situation)


def _propose(situation: Situation, step: Propose) -> Admitted | None:
    state = situation.state
    rng = Random(f"{state.spec.search.random_seed}/{state.proposals.by_island.total()}")
    request: ProposalRequest | Stop | None
    if situation.stop:
        is_finished = situation.is_last_stage and not state.jobs.open
        request = _final_shortening(situation) if is_finished else None
    elif state.lifecycle.finalists:
        request = temperature_stage.next_request(state.lifecycle, situation.stage_budget)
    else:
        request = next_proposal.next_request(
            state, step.leaders, step.estimates, step.references, step.is_rival, rng
        )
    if not isinstance(request, ProposalRequest):
        return None
    return jobs.proposal_job(situation, step, request, rng)


def _final_shortening(situation: Situation) -> ProposalRequest | None:
    request = next_proposal.final_shortening(situation.state.spec, situation.state.best)
    return None if not request or stop_conditions.out_of_budget(situation.budget, 1) else request


def _is_shortening(situation: Situation) -> bool:
    """Return whether a run that reached its goal stays on for a shorter variant of its best."""
    strategy, best = next_proposal.shortening(situation.state.spec), situation.state.best
    return bool(strategy and best and (best.proposals[strategy] or _final_shortening(situation)))


def _end_stage(situation: Situation) -> Decision:
    state = situation.state
    if state.baseline and not situation.is_last_stage:
        return temperature_stage.finalists(state.archive)
    exhausted = next(iter(state.jobs.exhausted.values()), None)
    return _select(state, situation.stop or Stop(exhausted or "converged"))


def _select(state: RunState, stop: Stop) -> Selected | Halted:
    if state.baseline and state.best:
        return Selected(candidate=state.best.id, reason=stop.reason, detail=stop.detail)
    error = f"{stop.reason} ran out before the seed was fully evaluated; raise it and resume"
    return Halted(state="failed", error=". ".join([error, *state.lifecycle.warnings[-1:]]))


def _score_side_by_side(
    situation: Situation, candidates: Iterable[CandidateState], split: Split, size: int
) -> Decision | None:
    """Admit the next chunk for whichever candidate is furthest behind, and halt when all are done.

    The candidates advance together, so that they can still be compared on the same rows if the
    budget ends before the split does.
    """
    board, in_flight = situation.state.jobs, situation.in_flight
    if not situation.budget.has_time_for(0):
        return _FINISHED
    if in_flight.full:
        return None
    chunks = [
        (candidate, rows)
        for candidate in candidates
        if (rows := in_flight.chunk(candidate, candidate.unfinished(split, size)))
    ]
    if chunks and "test" not in board.exhausted:
        # Row names sort by their number once the shorter ones come first.
        candidate, rows = min(chunks, key=lambda chunk: (len(chunk[1][0]), chunk[1][0]))
        return jobs.scoring_job(situation, ScoreRows("test", candidate, rows, gated=False))
    return None if board.open else _FINISHED
