"""95% intervals for a mean score and for a paired gain.

Each takes its scale from the scores that it is given, so it follows a metric that is multiplied or
shifted, and no other candidate's score can widen it.
"""

from collections.abc import Collection, Sequence
from math import sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

from evofleet.pipelines.stats.distributions import student_quantile
from evofleet.pipelines.stats.paired import Comparison

Interval = tuple[float, float]
_TAIL = 0.025


class Tails(NamedTuple):
    """The chances, for one comparison, that the truth lies below and above its interval."""

    low: float = _TAIL
    high: float = _TAIL


PLAIN = Tails()


def extremes_of(scores: Collection[float]) -> Interval:
    """Return the lowest and highest score. Equal ones have no scale, so take 0 to 1 if it fits."""
    least, most = min(scores), max(scores)
    return (0, 1) if 0 <= least == most <= 1 else (least, most)


def effective_rows(sizes: Collection[int]) -> float:
    """Return how many independent rows these groups of copies are worth (Kish's formula)."""
    return sum(sizes) ** 2 / sum(size * size for size in sizes)


def mean_interval(scores: Sequence[float], extremes: Interval, n: float | None = None) -> Interval:
    """Return the interval for the mean of `scores`, which are worth `n` rows if some are copies.

    Scores with two values, such as pass and fail, get Wilson's. For others it is the normal
    interval after adding one score at each of the `extremes`, which keeps a small sample from
    looking sure.
    """
    z, n, mean, values = z_of(_TAIL), n or len(scores), fmean(scores), set(scores)
    least, most = min(*values, *extremes), max(*values, *extremes)
    if n == 1:  # one score says nothing of the spread
        low, high = least, most
    elif least < most and (len(values) == 2 or values <= {least, most}):
        least, most = sorted(values) if len(values) == 2 else (least, most)
        shares = _wilson(scores.count(most) / len(scores), n, z)
        low, high = (least + share * (most - least) for share in shares)
    else:
        centre, error = padded_mean(scores, [n / len(scores)] * len(scores), (least, most))
        low, high = centre - z * error, centre + z * error
    return min(max(low, least), mean), max(min(high, most), mean)


def gain_interval(pair: Comparison, tails: Tails = PLAIN) -> Interval:
    """Return the interval for the mean paired difference over a data set's rows."""
    centre, error = gain_estimate(pair)
    least, most = extremes_of([*pair.own, *pair.rival])
    low, high = centre - z_of(tails.low) * error, centre + z_of(tails.high) * error
    return min(max(low, least - most), pair.mean), max(min(high, most - least), pair.mean)


def gain_estimate(pair: Comparison) -> tuple[float, float]:
    """Return the mean difference and its standard error, with one more full win and full loss.

    The two stand for the rare changes that a sample may have missed, after Bonett and Price (2012).
    A full one is the largest difference, or the range of the middle nine tenths of the scores if
    that is more. So a row on which both have an outlier does not widen the interval.
    """
    differences = [own - rival for own, rival in zip(pair.own, pair.rival, strict=True)]
    scores = sorted([*pair.own, *pair.rival])
    outer, (least, most) = len(scores) // 20, extremes_of(scores)
    full = max(scores[-1 - outer] - scores[outer], *map(abs, differences)) or most - least
    weight = effective_rows(pair.sizes) / sum(pair.sizes)
    return padded_mean(differences, [weight * size for size in pair.sizes], (-full, full))


def repeats_interval(values: Sequence[float], noise: float, tails: Tails = PLAIN) -> Interval:
    """Return Student's interval for the mean of two or more repeats of a single problem.

    Only the repeats' noise is uncertain, however far apart two candidates are.
    """
    mean, error, freedom = fmean(values), repeats_error(values, noise), len(values) - 1
    below, above = (student_quantile(1 - tail, freedom) * error for tail in tails)
    return mean - below, mean + above


def repeats_error(values: Sequence[float], noise: float) -> float:
    """Return the standard error of the repeats' mean, with two more values `noise` away from it.

    They are added because a few repeats of a coarse score may agree by chance.
    """
    mean = fmean(values)
    return padded_mean(values, [1] * len(values), (mean - noise, mean + noise))[1]


def z_of(tail: float) -> float:
    """Return the number of standard errors beyond which this share of a normal lies."""
    return -NormalDist().inv_cdf(tail)


def _wilson(share: float, n: float, z: float) -> Interval:
    centre = (share + z * z / (2 * n)) / (1 + z * z / n)
    margin = z * sqrt(share * (1 - share) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return centre - margin, centre + margin


def padded_mean(
    values: Sequence[float], rows: Sequence[float], added: Interval
) -> tuple[float, float]:
    """Return the mean and its standard error, of values worth these `rows` and two `added` ones."""
    values, rows = [*values, *added], [*rows, 1, 1]
    mean = fmean(values, rows)
    return mean, sqrt(fmean([(value - mean) ** 2 for value in values], rows) / sum(rows))
