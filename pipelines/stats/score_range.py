"""The range of a run's scores, which also gives a failed row its value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from evofleet.pipelines.data.outcomes import Outcome

ROUNDING = 1e-9  # two sums of scores that are this close are equal


@dataclass(frozen=True)
class ScoreRange:
    """The range of a run's scores: 0 to 1 until one falls outside."""

    low: float = 0
    high: float = 1

    def including(self, score: float) -> "ScoreRange":
        """Return the smallest range that holds this one and `score`."""
        if self.low <= score <= self.high:
            return self
        return ScoreRange(min(self.low, score), max(self.high, score))

    @property
    def span(self) -> float:
        return self.high - self.low

    def value(self, outcome: Outcome) -> float:
        """Return the score, or the lowest one for a failure, which so never outranks a success."""
        return self.low if outcome.score is None else outcome.score

    def values(self, outcomes: Mapping[str, Outcome], rows: Iterable[str]) -> list[float]:
        return [self.value(outcomes[row]) for row in rows]
