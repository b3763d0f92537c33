"""A rung's prune rate, and how the flow of proposals adapts to it under the option `adapt`."""

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.progress import Progress
from evofleet.schedulers.constants import TUNING


def proposal_weight(spec: Spec, progress: Progress) -> int:
    """Return the slots that an open proposal counts for, beside the backlog of rows.

    It holds one now and brings a whole minibatch later. Counting it as one would start a crowd of
    siblings from the same parents, and the generations would crawl. Where most children fail,
    though, it takes more siblings to get a good one. The sequential gate counts its open
    proposals itself.
    """
    if spec.ladder.is_sequential:
        return 1
    rate = prune_rate(spec, progress, 0)
    weight = max(TUNING.lightest_proposal, 1 + spec.sizes.minibatch // TUNING.rows_per_slot)
    if rate is not None and rate > TUNING.high_prune_rate:
        weight = 2 * weight // 3
    return weight * spec.proposing.children


def prune_rate(spec: Spec, progress: Progress, rung: int) -> float | None:
    """Return the share of a rung's latest verdicts that pruned.

    It is None where the verdicts are too few, or where nothing may adapt.
    """
    latest, ladder = progress.finishers[rung][-TUNING.prune_window :], spec.ladder
    fewest = TUNING.fewest_val_verdicts if rung else TUNING.fewest_minibatch_verdicts
    if len(latest) < fewest or not ladder.adapt or ladder.ladder == "none":
        return None
    return sum(not finisher.passed for finisher in latest) / len(latest)
