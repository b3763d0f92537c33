"""How the fixed ladder's rungs adapt to the prune rate, under the option `adapt`."""

from math import ceil

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.progress import Progress
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.prune_rate import prune_rate


def minibatch_size(spec: Spec, progress: Progress) -> int:
    """Return the size of the next minibatch.

    Where most children fail, fewer rows show it. Where most pass, more rows tell them apart.
    """
    sizes, rate = spec.sizes, prune_rate(spec, progress, 0)
    low, high = TUNING.low_prune_rate, TUNING.high_prune_rate
    if rate is None or spec.ladder.screen or low <= rate <= high:
        return sizes.minibatch
    larger = max(sizes.minibatch, min(ceil(1.25 * sizes.minibatch), sizes.train // 2))
    return ceil(0.75 * sizes.minibatch) if rate > high else larger


def should_prefetch(spec: Spec, progress: Progress, rung: int) -> bool:
    """Return whether so many pass this val rung that the next one's rows need not wait."""
    rate = prune_rate(spec, progress, rung)
    is_low = rate is not None and rate < TUNING.low_prune_rate
    return rung > 0 and spec.ladder.gate == "parent" and is_low
