"""What must-pass rows decide, before any gate looks at a child's score."""

from collections.abc import Callable
from dataclasses import replace

from evofleet.pipelines.state.log_entries import Decided
from evofleet.pipelines.stats.must_pass import failed, unmet
from evofleet.schedulers.promotion.policy import Evidence


def verdict(evidence: Evidence, gate: Callable[[Evidence], Decided | None]) -> Decided | None:
    """Return the verdict on a rung, which is the `gate`'s unless a must-pass row has changed.

    Every minibatch has those rows. A child that breaks one is pruned, and one that only fixes some
    is promoted. The gate is not shown them, since reflection may have been.
    """
    spec, threshold = evidence.spec, evidence.threshold
    if not (spec.must_pass and threshold) or evidence.rung:
        return gate(evidence)
    sides = evidence.outcomes, evidence.rival_outcomes
    if any(row not in side for side in sides for row in spec.must_pass):
        return None
    own, parents = (set(failed(side, spec)) for side in sides)
    breaks = bool(own - parents)
    if not (breaks or set(unmet(evidence.outcomes, spec)) < parents):
        rows = [row for row in evidence.rows if row not in spec.must_pass]
        return gate(replace(evidence, rows=rows or evidence.rows))
    return Decided(
        candidate=evidence.candidate,
        rung=0,
        verdict="pruned" if breaks else "promoted",
        against=threshold.against,
        by="must_pass",
    )
