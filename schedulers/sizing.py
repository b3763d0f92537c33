"""How large the rungs are, and the least that a run can cost."""

from math import ceil

from evofleet.pipelines.spec import Search, Sizes

_SCREEN = 16
_SMALLEST_RUNG = 12
_GROWTH = 3


def size_rungs(train: int, val: int, test: int, search: Search) -> Sizes:
    """The screen takes 16 train rows, or half of a small set. Each val rung is thrice the last.

    A given rung is a share of val up to 1, and a count of rows above that.
    """
    if search.rungs:
        wanted = [ceil(round(r * val, 6)) if r <= 1 else int(r) for r in search.rungs]
    else:
        wanted = [size for k in range(1, 16) if (size := val // _GROWTH**k) >= _SMALLEST_RUNG]
    screen = min(train, search.screen or min(_SCREEN, ceil(train / 2)))
    rungs = sorted({val, *(max(1, min(size, val)) for size in wanted)})
    return Sizes(train=train, test=test, screen=screen, rungs=tuple(rungs))


def least_evals(sizes: Sizes, seeds: int) -> int:
    """The seeds and one child in full, the parent on that child's screen, and test for two."""
    return (seeds + 1) * (sizes.screen + sizes.val) + sizes.screen + 2 * sizes.test


def default_evals(sizes: Sizes, seeds: int) -> int:
    """The ceiling for a run that was given no budget of any kind."""
    return max(5000, 5 * least_evals(sizes, seeds))
