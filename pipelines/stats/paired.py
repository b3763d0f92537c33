"""The paired comparison: two candidates' outcomes on the same rows.

Every gate, estimate and reported gain that sets one candidate against another row by row is made
here. So all leave out a row that the provider failed on, and count the copies of an input as one
piece of evidence. A row that the scorer failed on is the caller's choice: the gates and the archive
give it a lowest score, and a child's running lead over its parent leaves it out.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from evofleet.pipelines.data.outcomes import Outcome


@dataclass(frozen=True)
class Comparison:
    """A candidate's scores and its rival's, row by row.

    The copies of an input are one piece of evidence, so they are one entry here: their mean, under
    the name of the first. It weighs as much as they did, so that `mean` is that of all the rows.
    """

    rows: list[str]
    own: list[float]
    rival: list[float]
    pending: int  # rows left out because a side has no outcome yet
    sizes: list[int]  # how many rows each entry stands for

    @property
    def count(self) -> int:
        """The number of different inputs."""
        return len(self.rows)

    @property
    def copies(self) -> int:
        """The number of rows that repeat one of those inputs."""
        return sum(self.sizes) - self.count

    @cached_property
    def differences(self) -> list[float]:
        """Each entry's difference, times its size over the mean size."""
        usual = sum(self.sizes) / self.count if self.rows else 1
        entries = zip(self.own, self.rival, self.sizes, strict=True)
        return [(own - rival) * size / usual for own, rival, size in entries]

    @property
    def total(self) -> float:
        return sum(self.differences)

    @property
    def mean(self) -> float:
        """The mean difference, which needs at least one row."""
        return fmean(self.differences)

    @property
    def wins(self) -> list[str]:
        """The rows on which the candidate scored higher than its rival."""
        return [row for row, gain in zip(self.rows, self.differences, strict=True) if gain > 0]

    @property
    def losses(self) -> list[str]:
        """The rows on which the candidate scored lower than its rival."""
        return [row for row, gain in zip(self.rows, self.differences, strict=True) if gain < 0]


def compare(
    own: Mapping[str, Outcome],
    rival: Mapping[str, Outcome],
    rows: Iterable[str],
    *,
    failure_score: float | None,
    credits: bool = True,
) -> Comparison:
    """Pair two candidates' outcomes on those of `rows` that both have one for.

    A row that the provider failed on is no score, and counts for neither side. One that the scorer
    failed on counts as `failure_score`, or is left out where that is None. Under a set-level
    metric a row counts as its credit, unless `credits` is off.
    """
    places: dict[str, int] = {}  # of each input's entry
    paired: list[str] = []
    scores: tuple[list[float], list[float]] = [], []
    sizes: list[int] = []
    pending = 0
    for row in rows:
        if row not in own or row not in rival:
            pending += 1
            continue
        first = _value(own[row], failure_score, credits)
        second = _value(rival[row], failure_score, credits)
        if first is None or second is None:
            continue
        place = places.setdefault(own[row].copy_of or row, len(paired))
        if place == len(paired):
            paired.append(row)
            scores[0].append(first)
            scores[1].append(second)
            sizes.append(1)
        else:
            sizes[place] += 1
            scores[0][place] += (first - scores[0][place]) / sizes[place]
            scores[1][place] += (second - scores[1][place]) / sizes[place]
    return Comparison(paired, *scores, pending, sizes)


def _value(outcome: Outcome, failure_score: float | None, credits: bool) -> float | None:
    if credits and outcome.credit is not None:
        return outcome.credit
    return failure_score if outcome.fault == "scorer" else outcome.score
