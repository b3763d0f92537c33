"""95% intervals for a mean score and for a paired gain."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, pstdev


def _z(comparisons: int = 1) -> float:
    return NormalDist().inv_cdf(1 - 0.025 / comparisons)


def mean_interval(scores: Sequence[float], extremes: tuple[float, float]) -> tuple[float, float]:
    """Return the interval for the mean of `scores`: Wilson's, where they are 0 and 1.

    For others it is the normal interval after adding one score at each of the `extremes`, which
    keeps a small sample from looking sure.
    """
    z, n, mean = _z(), len(scores), fmean(scores)
    if set(scores) <= {0, 1}:
        centre = (mean + z * z / (2 * n)) / (1 + z * z / n)
        margin = z * sqrt(mean * (1 - mean) / n + z * z / (4 * n * n)) / (1 + z * z / n)
        return max(0, min(mean, centre - margin)), min(1, max(mean, centre + margin))
    least, most = min(*scores, *extremes), max(*scores, *extremes)
    if n == 1:  # one score says nothing of the spread
        return least, most
    low, high = _normal([*scores, least, most], z)
    return min(max(low, least), mean), max(min(high, most), mean)


def gain_interval(
    before: Sequence[float],
    after: Sequence[float],
    extremes: tuple[float, float],
    comparisons: int = 1,
) -> tuple[float, float]:
    """Return the interval for the mean paired difference.

    One more full win and one more full loss are added, after Bonett and Price (2012). Where the
    candidate was picked as the best of several `comparisons` on these same rows, the interval is
    widened to hold for all of them at once (Bonferroni).
    """
    scores = {*before, *after, *extremes}
    span = max(scores) - min(scores)
    differences = [b - a for a, b in zip(before, after, strict=True)]
    low, high = _normal([*differences, span, -span], _z(comparisons))
    mean = fmean(differences)
    return max(-span, min(low, mean)), min(span, max(high, mean))


def _normal(values: Sequence[float], z: float) -> tuple[float, float]:
    mean, margin = fmean(values), z * pstdev(values) / sqrt(len(values))
    return mean - margin, mean + margin
