"""The paired comparison: two candidates' outcomes on the same rows.

Every gate, estimate and reported gain that sets one candidate against another is made here, so
that all treat a failed row alike.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from evofleet.pipelines.data.outcomes import Outcome


@dataclass(frozen=True)
class Comparison:
    """A candidate's scores and its rival's, row by row."""

    rows: list[str]
    own: list[float]
    rival: list[float]
    pending: int  # rows left out because a side has no outcome yet

    @property
    def count(self) -> int:
        return len(self.rows)

    @cached_property
    def differences(self) -> list[float]:
        return [own - rival for own, rival in zip(self.own, self.rival, strict=True)]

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
) -> Comparison:
    """Pair two candidates' outcomes on those of `rows` that both have one for.

    A row that the provider failed on is no score, and counts for neither side. One that the scorer
    failed on counts as `failure_score`, or is left out where that is None.
    """
    paired: list[str] = []
    scores: tuple[list[float], list[float]] = [], []
    pending = 0
    for row in rows:
        if row not in own or row not in rival:
            pending += 1
            continue
        first, second = _value(own[row], failure_score), _value(rival[row], failure_score)
        if first is not None and second is not None:
            paired.append(row)
            scores[0].append(first)
            scores[1].append(second)
    return Comparison(paired, *scores, pending)


def _value(outcome: Outcome, failure_score: float | None) -> float | None:
    return failure_score if outcome.fault == "scorer" else outcome.score
