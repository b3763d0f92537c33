"""How large the rungs are, and the least that a run can cost."""

from math import ceil, sqrt
from typing import NamedTuple

from evofleet.pipelines.config.spec import Ladder, Preset, Sizes
from evofleet.schedulers.constants import TUNING


class Shape(NamedTuple):
    """The ladder that a preset stands for."""

    minibatch: int  # the smallest
    smallest_rung: int
    growth: int
    tolerance: float


LADDERS: dict[Preset, Shape] = {
    "conservative": Shape(18, 20, 2, 0.5),
    "balanced": Shape(12, 12, 3, 0.25),
    "aggressive": Shape(8, 10, 5, 0),
    "none": Shape(12, 10**9, 2, 0),  # nothing is pruned, and every child is scored on all of val
}


def size_rungs(train: int, val: int, test: int, ladder: Ladder) -> Sizes:
    """Size the ladder for this much data.

    The minibatch takes at most half of train, and each val rung is a multiple of the last. A given
    rung is a share of val up to 1, and a count of rows above that.
    """
    shape = LADDERS[ladder.ladder]
    if ladder.is_sequential:  # it decides for itself how much of val a child gets
        wanted = []
    elif ladder.rungs:
        wanted = [ceil(round(r * val, 6)) if r <= 1 else int(r) for r in ladder.rungs]
    else:
        parts = (val // shape.growth**k for k in range(1, 20))
        wanted = [size for size in parts if size >= shape.smallest_rung]
    usual = int(shape.minibatch * min(max(1, sqrt(train / TUNING.usual_train_rows)), 2))
    minibatch = min(train, ladder.screen or min(usual, ceil(train / 2)))
    rungs = sorted({val, *(max(1, min(size, val)) for size in wanted)})
    return Sizes(train=train, test=test, screen=minibatch, rungs=tuple(rungs))


def least_evals(sizes: Sizes, seeds: int) -> int:
    """Count the evaluations of the smallest run: the seeds, one child, and test for two."""
    return (seeds + 1) * (sizes.minibatch + sizes.val) + sizes.minibatch + 2 * sizes.test


def child_evals(sizes: Sizes) -> int:
    """Count the evaluations of one more child in full, and of its parent on its minibatch."""
    return 2 * sizes.minibatch + sizes.val


def default_evals(sizes: Sizes, seeds: int) -> int:
    """Return the ceiling for a run that was given no budget of any kind."""
    return max(20_000, 10 * least_evals(sizes, seeds))
