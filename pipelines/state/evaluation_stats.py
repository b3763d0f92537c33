"""Running counts of a run's evaluations: their scores, failures, latency and price."""

from collections import defaultdict, deque
from dataclasses import dataclass

from evofleet.pipelines.data.examples import Split, split_of
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.log_entries import Scored
from evofleet.pipelines.state.usage import Usage
from evofleet.pipelines.stats.score_range import ScoreRange

_LATEST = 16


@dataclass
class RowStats:
    """The scores that all candidates got on one row."""

    scored: int = 0
    total: float = 0


class EvaluationStats:
    """The view of a run that sums up its evaluations."""

    def __init__(self) -> None:
        self.successes = 0
        self._failures: dict[tuple[str, str], Outcome] = {}  # by candidate and row
        self.in_outage = False  # whether the latest evaluation met one
        self.streak: list[Scored] = []  # the provider's faults since its last answer, less retries
        self.usage = Usage()  # of the successes, cached or not
        self.train_rows = defaultdict[str, RowStats](RowStats)
        self.score_range = ScoreRange()  # of train and val
        self.observed: ScoreRange | None = None  # the same, without 0 and 1 unless they occurred
        self.timed = 0  # those that made a call
        self.call_seconds = 0.0
        self.slowest_call = 0.0
        self.latest_seconds = deque[float](maxlen=_LATEST)  # free of a slow start, unlike the mean
        self._seen: tuple[float, ...] = ()  # the lowest and the highest score

    @property
    def failures(self) -> list[Outcome]:
        """The outcomes without a score, less those that a retry has answered."""
        return list(self._failures.values())

    @property
    def count(self) -> int:
        return self.successes + len(self._failures)

    @property
    def extremes(self) -> tuple[float, float]:
        """How low and how high a score can be, as far as the whole run has shown."""
        if not self._seen or self._seen[0] == self._seen[1]:
            return self.score_range.low, self.score_range.high
        return self._seen[0], self._seen[1]

    def add(self, scored: Scored) -> None:
        """Count one evaluation: its latency, and then its failure or its score and usage."""
        outcome, row, seconds = scored.outcome, scored.row, scored.seconds
        if seconds is not None:
            self.timed += 1
            self.call_seconds += seconds
            self.latest_seconds.append(seconds)
            if seconds > self.slowest_call:
                self.slowest_call = seconds
        score, objectives, unanswered = (
            outcome.score,
            outcome.objectives,
            outcome.fault == "provider",
        )
        self.in_outage = unanswered and not outcome.refused
        if not unanswered:
            self.streak.clear()
        elif not outcome.retry:
            self.streak.append(scored)
        if score is None:
            self._failures[scored.candidate, row] = outcome
            return
        if self._failures:
            self._failures.pop((scored.candidate, row), None)
        self.successes += 1
        self.usage.add(1, objectives.get("tokens", 0), objectives.get("cost", 0))
        split, observed = split_of(row), self.observed
        if observed is None or not observed.low <= score <= observed.high:
            self._widen(score, split)
        if split == "train":
            stats = self.train_rows[row]
            stats.scored += 1
            stats.total += score

    def _widen(self, score: float, split: Split) -> None:
        """Take a score into the ranges. `observed` is the narrowest, so all hold what it does."""
        seen = (*self._seen, score)
        self._seen = min(seen), max(seen)
        if split != "test":
            self.score_range = self.score_range.including(score)
            self.observed = (self.observed or ScoreRange(score, score)).including(score)
