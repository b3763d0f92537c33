"""The convergence check: whether the search has stopped paying, epoch by epoch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.progress import Progress, Snapshot
from evofleet.pipelines.stats.score_range import ScoreRange
from evofleet.pipelines.text import count
from evofleet.schedulers.constants import TUNING


class Signals(NamedTuple):
    """Five signs of progress in one epoch, each from 0, no movement, to 1, clear progress."""

    hypervolume: float = 0
    quality: float = 0
    gain_per_cost: float = 0
    novelty: float = 0
    frontier_change: float = 0


def epoch_ends(progress: Progress, spec: Spec) -> list[Snapshot]:
    """Return the run as it was before its first epoch, and at the end of each."""
    return progress.snapshots[:: spec.stopping.epoch * spec.search.width * spec.search.islands]


def why_converged(
    epochs: Sequence[Snapshot], best: float, spec: Spec, score_range: ScoreRange
) -> str | None:
    """Return why the search has converged, or None if it has not.

    `epochs` starts with the run before the first one, and `best` is the best score now. A new best
    since the last epoch's end keeps the search going.
    """
    stopping = spec.stopping
    if not epochs or best > epochs[-1].best:
        return None
    if len(epochs) > stopping.patience and epochs[-1].best <= epochs[-1 - stopping.patience].best:
        return f"The best score did not rise in {count(stopping.patience, 'epoch')}."
    if len(epochs) <= stopping.low_epochs:
        return None
    latest = smoothed(epochs, stopping.low_epochs, spec, score_range)
    if all(max(signals) < TUNING.low_signal for signals in latest):
        return (
            f"For {count(stopping.low_epochs, 'epoch')} in a row, the best score, the frontier "
            "and the kinds of prompt found all but stood still."
        )
    return None


def smoothed(
    epochs: Sequence[Snapshot], last: int, spec: Spec, score_range: ScoreRange
) -> list[Signals]:
    """Return the signals at each of the `last` epochs, as exponential moving averages.

    They start at 1, so that a slow start gets as long as a search that has just made progress.
    """
    history = [Signals(1, 1, 1, 1, 1)]
    for before, after in pairwise(epochs[-(last + TUNING.signal_epochs) :]):
        now = _signals(epochs[0], before, after, spec.rules.max_length, score_range)
        mixed = (
            TUNING.signal_memory * a + (1 - TUNING.signal_memory) * b
            for a, b in zip(history[-1], now, strict=True)
        )
        history.append(Signals(*mixed))
    return history[-last:]


def _signals(
    first: Snapshot, before: Snapshot, after: Snapshot, longest: int, score_range: ScoreRange
) -> Signals:
    clear = TUNING.clear_gain * score_range.span
    volume = after.hypervolume(score_range.low, longest) - before.hypervolume(
        score_range.low, longest
    )
    rate, usual = (
        (after.best - start.best) / max(1, after.evaluations - start.evaluations)
        for start in (before, first)
    )
    old, new = set(before.frontier), set(after.frontier)
    raw = Signals(
        hypervolume=volume / clear,
        quality=(after.best - before.best) / clear,
        gain_per_cost=rate / usual if usual > 0 else 0,
        novelty=(after.cells - before.cells) / max(1, after.cells),
        frontier_change=1 - len(old & new) / len(old | new),
    )
    return Signals(*(min(max(signal, 0), 1) for signal in raw))
