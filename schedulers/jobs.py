"""Turning the planner's steps into jobs."""

from random import Random

from evofleet.pipelines.state.jobs import Job, Purpose
from evofleet.pipelines.state.log_entries import Admitted
from evofleet.schedulers.limits.prices import spare_reflections
from evofleet.schedulers.promotion.policy import Propose, ScoreRows
from evofleet.schedulers.promotion.situation import Situation
from evofleet.schedulers.proposal.next_proposal import ProposalRequest
from evofleet.schedulers.proposal.reflection_inputs import build_proposal


def proposal_job(
    situation: Situation, step: Propose, request: ProposalRequest, rng: Random
) -> Admitted:
    """Return the job that makes a child and scores it on its minibatch."""
    state = situation.state
    calls = spare_reflections(state, situation.usage)
    proposal, minibatch = build_proposal(state, request, step.minibatch_size, calls, rng)
    return _job(
        situation,
        "search",
        request.island,
        round=state.proposals.by_island[request.island] // state.spec.search.width + 1,
        rows=minibatch,
        proposal=proposal,
        rung=0,
        bar=step.threshold(request.parents[0], request.strategy),
    )


def scoring_job(situation: Situation, step: ScoreRows) -> Admitted:
    """Return the job that scores an existing candidate."""
    candidate = step.candidate
    gate = {"rung": candidate.rung, "bar": step.threshold} if step.gated else {}
    return _job(
        situation, step.purpose, candidate.island, rows=step.rows, candidate=candidate.id, **gate
    )


def probe_job(situation: Situation, temperature: float) -> Admitted:
    """Return the job that finds out whether the task model takes a temperature."""
    seed = situation.state.population.seeds[0]
    return _job(situation, "seed", 0, rows=(), candidate=seed.id, probe=temperature)


def _job(situation: Situation, purpose: Purpose, island: int, **fields: object) -> Admitted:
    state = situation.state
    usual = {
        "id": state.jobs.next_id,
        "purpose": purpose,
        "island": island,
        "round": -(-state.proposals.by_island[island] // state.spec.search.width),
        "holdback": situation.budget.reserved(purpose),
        "drops_temperature": state.lifecycle.takes_temperature is False,
    }
    return Admitted(job=Job.model_validate(usual | fields))
