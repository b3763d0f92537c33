"""The sequential gate: a child that is not ahead is pruned once more rows are not worth it.

The price is what the same money or time is expected to gain when spent on a new child instead. So
close calls get many rows where reflection is expensive, and few where evaluation is.
"""

from evofleet.pipelines.state.jobs import SequentialTerms
from evofleet.pipelines.state.log_entries import Decided, Verdict
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.sequential import (
    Batch,
    Belief,
    Noise,
    Posterior,
    sample_of,
    updated,
    value_per_row,
)
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.promotion.policy import Evidence
from evofleet.schedulers.promotion.sequential.calibration import Calibration


def break_even(calibration: Calibration, proposal_cost: float) -> float:
    """Return the gain per evaluation that a new child promises, at this cost in evaluations."""
    batches = calibration.batches(0, surcharge=proposal_cost)
    gain = calibration.child_gain
    prior = Belief(min(0, gain.mean), gain.variance)  # it has to show its gain like any other
    return TUNING.break_even_factor * value_per_row(
        Posterior(prior, calibration.noise.variance), batches
    )


def should_prune(
    posterior: Posterior, lead: float, batches: list[Batch], break_even: float
) -> bool:
    """Whether it is behind or level, and no batch of more rows is worth its price."""
    if posterior.belief.mean > 0 or lead > 0:
        return False
    return not batches or value_per_row(posterior, batches) < break_even


def minibatch_verdict(evidence: Evidence, against: str, terms: SequentialTerms) -> Decided | None:
    """Return the verdict on a child's minibatch, or None while it must wait.

    Slow rows are often the hard ones, so it is pruned only on the whole minibatch. A promotion only
    brings more rows, so that need not wait for the last stragglers.
    """
    sides = evidence.outcomes, evidence.rival_outcomes
    pair = compare(*sides, evidence.rows, failure_score=terms.failure_score)
    if pair.pending > TUNING.straggler_share * len(evidence.rows):
        return None
    sample = sample_of(pair)
    usual = Noise(terms.noise, TUNING.usual_noise_rows)
    posterior = updated(Belief(terms.mean, terms.variance), sample, usual)
    batches = [Batch(*batch) for batch in terms.batches]
    crashes = all(evidence.outcomes[row].fault == "scorer" for row in pair.rows)
    is_beaten = crashes or should_prune(posterior, pair.total, batches, terms.break_even)
    prunes = pair.count > 0 and is_beaten
    if pair.pending and (prunes or not pair.count):
        return None
    verdict: Verdict = "pruned" if prunes else "promoted"
    gain = pair.mean if pair.count else None
    return Decided(
        candidate=evidence.candidate, rung=0, verdict=verdict, against=against, gain=gain
    )
