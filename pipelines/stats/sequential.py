"""A sequential paired test that weighs the value of more rows against their price.

The true difference between two candidates has a normal prior, and each paired row is a noisy
reading of it. A row with weight `w` is taken to differ by `w` times the mean difference, with `w`
times the usual variance, so the rows that tell candidates apart can be scored first without
inflating the estimate. Whether to go on is decided by the knowledge gradient (Frazier, Powell and
Dayanik, 2008): the expected gain of a better-informed choice, for each row that it costs.

Nothing here has a unit, so a metric that is scaled or shifted gets the same decisions.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import erfc, exp, pi, sqrt
from typing import NamedTuple

from evofleet.pipelines.stats.paired import Comparison

_FITTING_ROUNDS = 8
_QUIET_SHARE = 0.5  # of the usual variance; a dozen ties in a row are common, and stay above it


class Belief(NamedTuple):
    """A normal distribution for the true difference between two candidates."""

    mean: float = 0
    variance: float = 0

    def plus(self, other: "Belief") -> "Belief":
        """Return the belief about the sum of two independent differences."""
        return Belief(self.mean + other.mean, self.variance + other.variance)

    def minus(self, other: "Belief") -> "Belief":
        """Return the belief about how far this difference exceeds an independent one."""
        return Belief(self.mean - other.mean, self.variance + other.variance)

    @property
    def chance_of_gain(self) -> float:
        """The probability that the difference is above zero."""
        return _cdf(self.mean / sqrt(self.variance)) if self.variance else float(self.mean > 0)


class Sample(NamedTuple):
    """What the test needs to know of some paired rows."""

    rows: int = 0
    weight: float = 0  # of those rows together; an average row has 1
    total: float = 0  # of the differences
    squares: float = 0  # the same, each squared
    scatter: float = 0  # the part of those that their mean does not explain
    offset: float = 0  # of those rows together

    def plus(self, other: "Sample") -> "Sample":
        """Return the sample of both sets of rows."""
        return Sample._make(a + b for a, b in zip(self, other, strict=True)) if other.rows else self


class RowProfile(NamedTuple):
    """How one row behaves, as other candidates have shown. The default is an average row."""

    weight: float = 1
    offset: float = 0  # what any candidate tends to gain here, beyond its gain on all rows


_AVERAGE = RowProfile()


class Noise(NamedTuple):
    """The usual variance of one row's difference, which a pair's observed one is pulled towards."""

    variance: float
    rows: float  # that it counts for


class Posterior(NamedTuple):
    belief: Belief
    noise: float  # the variance of one row's difference, for this pair


class Batch(NamedTuple):
    """Some more rows that could be scored."""

    cost: float  # in evaluations
    weight: float


def sample_of(pair: Comparison, profiles: Mapping[str, RowProfile] | None = None) -> Sample:
    """Sum up a comparison. Without `profiles`, every row is an average one."""
    if not pair.count:
        return Sample()
    weight = weight_squares = offset = 0.0
    for row in pair.rows:
        own_weight, own_offset = profiles[row] if profiles else _AVERAGE
        weight += own_weight
        weight_squares += own_weight * own_weight
        offset += own_offset
    total, squares = pair.total, sum(each * each for each in pair.differences)
    scatter = max(0, squares - (total / weight) ** 2 * weight_squares)
    return Sample(pair.count, weight, total, squares, scatter, offset)


def updated(prior: Belief, sample: Sample, usual: Noise) -> Posterior:
    """Return the posterior after this sample.

    Two candidates that seldom answer differently cannot be far apart. So where their differences
    are far smaller than usual, the prior narrows in proportion, and the rows' offsets apply less.
    """
    if not sample.rows:
        return Posterior(prior, usual.variance)
    known = usual.variance * usual.rows
    noise = (sample.scatter + known) / (max(0, sample.weight - 1) + usual.rows)
    mean_square = (sample.squares + known) / (sample.weight + usual.rows)
    activity = min(1, mean_square / (_QUIET_SHARE * usual.variance))
    variance = prior.variance * activity**2
    observed = (sample.total - activity * sample.offset) / sample.weight
    trust = variance / (variance + noise / sample.weight)
    mean = prior.mean + trust * (observed - prior.mean)
    return Posterior(Belief(mean, (1 - trust) * variance), noise)


def value_per_row(posterior: Posterior, batches: Iterable[Batch]) -> float:
    """Return what the most rewarding of these batches is expected to gain, for each evaluation.

    The gain is that of keeping whichever of the two candidates looks better afterwards, over
    keeping the one that looks better now.
    """
    belief, noise = posterior

    def value(batch: Batch) -> float:
        shift = belief.variance / sqrt(belief.variance + noise / batch.weight)
        z = -abs(belief.mean) / shift
        return shift * (exp(-z * z / 2) / sqrt(2 * pi) + z * _cdf(z)) / batch.cost

    return max(map(value, batches), default=0) if belief.variance else 0


def fitted(start: Belief, start_weight: float, samples: Sequence[Sample], usual: Noise) -> Belief:
    """Return the distribution of the true differences behind these samples (empirical Bayes).

    It is fitted by expectation maximization, with `start` counting as `start_weight` samples.
    """
    prior, count = start, len(samples) + start_weight
    for _ in range(_FITTING_ROUNDS if samples else 0):
        beliefs = [updated(prior, sample, usual).belief for sample in samples]
        mean = (start_weight * start.mean + sum(b.mean for b in beliefs)) / count
        spread = sum((b.mean - mean) ** 2 + b.variance for b in beliefs)
        prior = Belief(mean, (start_weight * start.variance + spread) / count)
    return prior


def _cdf(z: float) -> float:
    return erfc(-z / sqrt(2)) / 2
