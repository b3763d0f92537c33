"""How the rungs and the flow of proposals adapt to the prune rate, under the option `adapt`."""

from math import ceil

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.progress import Progress
from evofleet.schedulers.constants import TUNING


def minibatch_size(spec: Spec, progress: Progress) -> int:
    """Return the size of the next minibatch.

    Where most children fail, fewer rows show it. Where most pass, more rows tell them apart.
    """
    sizes, rate = spec.sizes, _prune_rate(spec, progress, 0)
    low, high = TUNING.low_prune_rate, TUNING.high_prune_rate
    if rate is None or spec.ladder.screen or low <= rate <= high:
        return sizes.screen
    larger = max(sizes.screen, min(ceil(1.25 * sizes.screen), sizes.train // 2))
    return ceil(0.75 * sizes.screen) if rate > high else larger


def should_prefetch(spec: Spec, progress: Progress, rung: int) -> bool:
    """Whether nearly all pass this val rung, so that the next one's rows need not wait for it."""
    rate = _prune_rate(spec, progress, rung)
    is_low = rate is not None and rate < TUNING.low_prune_rate
    return rung > 0 and spec.ladder.gate == "parent" and is_low


def proposal_weight(spec: Spec, progress: Progress) -> int:
    """Return the slots that an open proposal counts for, beside the backlog of rows.

    It holds one now and brings a whole minibatch later. Counting it as one would start a crowd of
    siblings from the same parents, and the generations would crawl. Where most children fail,
    though, it takes more siblings to get a good one. The sequential gate counts its open
    proposals itself.
    """
    if spec.ladder.is_sequential:
        return 1
    rate = _prune_rate(spec, progress, 0)
    weight = max(TUNING.lightest_proposal, 1 + spec.sizes.screen // TUNING.rows_per_slot)
    if rate is not None and rate > TUNING.high_prune_rate:
        weight = 2 * weight // 3
    return weight * spec.proposing.children


def _prune_rate(spec: Spec, progress: Progress, rung: int) -> float | None:
    """Return it over the rung's latest verdicts, or None if they are few or nothing may adapt."""
    latest, ladder = progress.finishers[rung][-TUNING.prune_window :], spec.ladder
    fewest = TUNING.fewest_val_verdicts if rung else TUNING.fewest_minibatch_verdicts
    if len(latest) < fewest or not ladder.adapt or ladder.ladder == "none":
        return None
    return sum(not finisher.passed for finisher in latest) / len(latest)
