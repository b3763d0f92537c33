"""How much of a provider and of a fleet one run asks for."""

from math import ceil, inf

from evofleet.pipelines.config.spec import USUAL_CONCURRENCY, Spec
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.constants import TUNING


def open_calls(spec: Spec, usage: UsageCounters) -> int:
    """Return how many evaluations the run can expect to have open at once."""
    return min(filter(None, (spec.limits.concurrency, usage.capacity)), default=USUAL_CONCURRENCY)


def evals_at_once(spec: Spec, usage: UsageCounters) -> int:
    """Return how many evaluations a forecast of time can count on overlapping."""
    return 1 if spec.evaluating.serial else open_calls(spec, usage)


def slots(spec: Spec, usage: UsageCounters) -> int:
    """Return how many calls to keep admitted: the stated concurrency, or the limiter's."""
    return (
        spec.limits.concurrency or ceil(TUNING.slot_headroom * usage.capacity) or USUAL_CONCURRENCY
    )


def proposing_slots(spec: Spec, usage: UsageCounters) -> int:
    """Return how many of those slots new proposals may fill.

    A search needs generations. On a large provider it would otherwise spend its budget, or its
    patience, on the siblings of the first one.
    """
    limits, answered = spec.limits, usage.evals - usage.open_evals
    if limits.concurrency:
        return limits.concurrency
    affordable: float = limits.max_evals or inf
    if limits.max_cost and usage.cost:
        affordable = min(affordable, answered * limits.max_cost / usage.cost)
    useful = min(
        affordable / TUNING.fewest_waves,
        TUNING.slots_per_proposal * spec.search.width * spec.search.islands,
    )
    return min(slots(spec, usage), max(USUAL_CONCURRENCY, int(useful)))


def chunk_size(spec: Spec, usage: UsageCounters) -> int:
    """Return the rows for one task.

    Runs that share workers all use one size, or the widest would get the most.
    """
    if usage.neighbours:
        return TUNING.chunk_rows
    return min(
        max((spec.limits.concurrency or 0) // TUNING.chunks_at_once, TUNING.chunk_rows),
        TUNING.largest_chunk_rows,
    )


def is_crowded(spec: Spec, usage: UsageCounters) -> bool:
    """Return whether the run has as many jobs waiting for a worker as its priority allows.

    Celery's queues are first in, first out. So when the workers are all busy, they serve the runs
    in proportion to their priorities, whatever their sizes. When they are not, nothing waits.
    """
    return usage.waiting >= spec.limits.priority
