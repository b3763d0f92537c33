"""How much of a provider and of a fleet one run asks for."""

from math import ceil, inf

from evofleet.pipelines.config.spec import USUAL_CONCURRENCY, Spec
from evofleet.pipelines.state.usage import UsageCounters

_HEADROOM = 1.5  # the limiter only widens a window that is used up
_FEWEST_WAVES = 48  # of calls, in a budget
_SLOTS_A_PROPOSAL = 16  # of a round
# Rows a task: enough to make a message cheap, few enough to keep the queue short.
_CHUNK, _LARGEST_CHUNK, _CHUNKS_AT_ONCE = 16, 64, 4


def open_calls(spec: Spec, usage: UsageCounters) -> int:
    """The evaluations that the run can expect to have open at once."""
    return min(filter(None, (spec.limits.concurrency, usage.capacity)), default=USUAL_CONCURRENCY)


def slots(spec: Spec, usage: UsageCounters) -> int:
    """The calls to keep admitted. Without a stated concurrency, they follow the limiter."""
    return spec.limits.concurrency or ceil(_HEADROOM * usage.capacity) or USUAL_CONCURRENCY


def breeding_slots(spec: Spec, usage: UsageCounters) -> int:
    """Those of them that new proposals may fill.

    A search needs generations. On a large provider, it would else spend its budget, or its
    patience, on the siblings of the first one.
    """
    limits, answered = spec.limits, usage.evals - usage.open_evals
    if limits.concurrency:
        return limits.concurrency
    affordable: float = limits.max_evals or inf
    if limits.max_cost and usage.cost:
        affordable = min(affordable, answered * limits.max_cost / usage.cost)
    useful = min(
        affordable / _FEWEST_WAVES, _SLOTS_A_PROPOSAL * spec.search.width * spec.search.islands
    )
    return min(slots(spec, usage), max(USUAL_CONCURRENCY, int(useful)))


def chunk_size(spec: Spec, usage: UsageCounters) -> int:
    """Runs that share workers take turns of one size, or the widest would get the most."""
    if usage.neighbours:
        return _CHUNK
    return min(max((spec.limits.concurrency or 0) // _CHUNKS_AT_ONCE, _CHUNK), _LARGEST_CHUNK)


def is_crowded(spec: Spec, usage: UsageCounters) -> bool:
    """A run may have as many jobs waiting for a worker as its priority.

    Celery's queues are first in, first out. So when the workers are all busy, they serve the runs
    in proportion to their priorities, whatever their sizes. When they are not, nothing waits.
    """
    return usage.waiting >= spec.limits.priority
