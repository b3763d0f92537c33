"""The correction of a gain's interval for having been found on the rows that it is measured on.

Bonferroni's correction is not enough. A child inherits most of its parent's answers, and with them
the luck for which that parent was chosen, so a search piles up luck over the generations even where
no prompt is better than another. Here the noise in the gain is split into the part that each step
of the lineage added and that is still there. Each part was the largest of several, and the
correction is the quantile of their sum.

With one step and no inheritance this is Dunnett's test, and with full inheritance Sidak's. It is an
approximation, which `benchmarks/coverage.py` checks on whole runs.
"""

from collections.abc import Sequence
from math import dist, erfc, hypot, inf, sqrt
from operator import sub
from statistics import fmean
from sys import float_info

from evofleet.pipelines.stats.intervals import PLAIN, Tails, z_of
from evofleet.pipelines.stats.paired import Comparison

_GRID = 100  # the values of inheritance that are tried


def selection_tails(
    rivals: int, rows: float = inf, steps: int = 1, inheritance: float = 0, seed_share: float = 0.5
) -> Tails:
    """Return the tails for the best of `rivals`, which is `steps` choices away from the seed.

    `inheritance` is the correlation of a child's noise with its parent's, and `seed_share` the
    seed's share of the pair's variance. All rivals have the seed's own noise in common, so nothing
    chose it. Each step is taken to have had rivals in proportion to its weight, which is about the
    worst that a search can do.

    Selection biases a gain only upward. So the upper end stays as it is and, the more rivals there
    are, the less it is missed and the more of the 5% the lower end may use.

    A lucky candidate's differences also look less varied than they are. So on a data set's `rows`
    the variance is taken around the lower end itself, as in Wilson's interval, and not the mean.
    """
    tail = PLAIN.low + PLAIN.high * (1 - 1 / rivals)
    unchosen = seed_share * (1 - inheritance**steps)
    left = [inheritance**age for age in range(steps)]
    weights = [each * sqrt(1 - unchosen) / hypot(*left) for each in left]
    bias, spreads = 0.0, [sqrt(unchosen) * z_of(tail)]
    for weight in weights:
        among = max(1, rivals * weight / sum(weights))
        median, top = (z_of(1 - chance ** (1 / among)) for chance in (0.5, 1 - tail))
        bias += weight * median
        spreads.append(weight * (top - median))
    errors = bias + hypot(*spreads)
    if rivals > 1:
        room = 1 - errors**2 / (rows + 2)  # the interval adds two rows
        errors = errors / sqrt(room) if room > 0 else inf
    return Tails(low=max(erfc(errors / sqrt(2)) / 2, float_info.min))


def inheritance_of(pair: Comparison, steps: Sequence[tuple[Comparison, Comparison]]) -> float:
    """Estimate the correlation r of a child's noise with its parent's.

    `pair` is the best against the seed. Each of the `steps` is a child against its parent, and then
    the pair on the same rows. Over n steps the mean squared difference grows by the factor
    1 + r + ... + r^(n-1). Also, r is at most the correlation of a child's scores with its parent's,
    which holds the rows' difficulty too. That bound is all that one step can tell.
    """
    least, most = min(*pair.own, *pair.rival), max(*pair.own, *pair.rival)
    spread = apart = one = whole = 0.0
    for step, same_rows in steps:
        # Clipped to the pair's own range, so that an ancestor's outlier cannot decide it.
        child, parent = (
            [max(least, min(s, most)) for s in side] for side in (step.own, step.rival)
        )
        spread += _squares(child) + _squares(parent)
        apart += _squares(list(map(sub, child, parent)))
        one += dist(child, parent) ** 2
        whole += dist(same_rows.own, same_rows.rival) ** 2
    bound = max(0, 1 - apart / spread) if spread else 0
    tried = (bound * place / _GRID for place in range(_GRID if len(steps) > 1 else 0))
    return next((r for r in tried if one * (1 - r ** len(steps)) / (1 - r) >= whole), bound)


def seed_share_of(pair: Comparison) -> float:
    """Return the seed's share of the variance of the pair's scores, up to a half."""
    seed, best = _squares(pair.rival), _squares(pair.own)
    return seed / (seed + best) if seed < best else 0.5


def _squares(values: Sequence[float]) -> float:
    """Return the sum of the squared deviations from the mean."""
    mean = fmean(values or [0])
    return sum((value - mean) ** 2 for value in values)
