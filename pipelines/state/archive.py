"""The candidates that were scored on all of val, and the frontiers and the grid among them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, compress
from math import inf
from operator import eq
from statistics import fmean

from evofleet.pipelines.data.examples import split_of
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.state.candidate_state import CandidateState, answered
from evofleet.pipelines.state.diversity_grid import Cell
from evofleet.pipelines.state.ties import cheapest_equal
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.score_range import ROUNDING, ScoreRange
from evofleet.pipelines.stats.set_metrics import SetMetric, confusion_of

ELITES = 32  # kept for each island
_TIE_POOL = 8  # of the best, among which a cheaper equal is sought


class Archive:
    """An index of the fully scored candidates, by their score on val."""

    def __init__(self) -> None:
        self.rows: tuple[str, ...] = ()
        self.score_range = ScoreRange()
        self.candidates: list[CandidateState] = []
        self.best: CandidateState | None = None
        self.room = ELITES
        self.prefers_cheaper = False
        self.target: float | None = None
        self.set_metric: SetMetric | None = None
        self.must_pass: Callable[[Mapping[str, Outcome]], list[str]] = lambda outcomes: []
        # The seeds, the best few, the grid and the length frontier. Decisions read only these,
        # and so take no longer as the archive grows.
        self.elites: list[CandidateState] = []
        self._ranked_at_low = self.score_range.low
        self._qualities: dict[str, tuple[float, float]] = {}
        self._scores: dict[CandidateState, list[float]] = {}

    def add(self, candidate: CandidateState) -> bool:
        """Add a candidate, and return whether it raises the best score."""
        self.candidates.append(candidate)
        return self._place(candidate)

    def rescore(self, candidate: CandidateState) -> None:
        """Rank a candidate again, as a retry has answered one of its rows."""
        self._qualities.pop(candidate.id, None)
        self._scores.pop(candidate, None)
        self.elites = [each for each in self.elites if each is not candidate]
        self._place(candidate)

    def _place(self, candidate: CandidateState) -> bool:
        is_reordered = candidate.is_seed or self.score_range.low != self._ranked_at_low
        field = self.candidates if is_reordered else [*self.elites, candidate]
        self._ranked_at_low = self.score_range.low
        ranked = sorted(field, key=self._rank, reverse=True)
        before, part = self.best, self.part(field)
        fewest = self.unmet(ranked[0])
        fit = [each for each in ranked if self.unmet(each) == fewest]
        self.best = self._cheapest_equal(self._winner(fit), fit[:_TIE_POOL])
        kept = {self.best, *ranked[: self.room], *part.length_frontier(), *part.grid().values()}
        self.elites = [each for each in field if each.is_seed or each in kept]
        return before is None or self._rank(self.best)[:2] > self._rank(before)[:2]

    def unmet(self, candidate: CandidateState) -> int:
        """Count the must-pass rows that it has not passed. Fewer beats any score."""
        return len(self.must_pass(candidate.outcomes))

    def quality(self, candidate: CandidateState) -> float:
        """Return its score on val. A scorer's failure is the lowest score, a provider's none."""
        known, low = self._qualities.get(candidate.id), self.score_range.low
        if known is None or known[0] != low:
            known = low, self.score_on(candidate, answered(self.rows, candidate))
            self._qualities[candidate.id] = known
        return known[1]

    def score_on(self, candidate: CandidateState, rows: Iterable[str]) -> float:
        """Return its set-level metric on these rows, or else its mean."""
        if self.set_metric:
            return self.set_metric.score(confusion_of(candidate.outcomes, rows))
        return fmean(self.score_range.values(candidate.outcomes, rows) or [self.score_range.low])

    def ceiling(self, candidate: CandidateState) -> float:
        """Return the quality that it would have with the highest score on each unanswered row."""
        quality, share = self.quality(candidate), len(self._gaps(candidate)) / len(self.rows)
        return quality + share * (self.score_range.high - quality)

    def example_frontier(self) -> dict[CandidateState, int]:
        """Return those that lead on some row, with how many each leads on (GEPA's frontier).

        Weakest first, a candidate is dropped if others that remain also lead on all of its rows.
        """
        scores = {each: self._row_scores(each) for each in sorted(self.candidates, key=self._rank)}
        columns = zip(*scores.values(), strict=True)
        tops = [max(self.score_range.low, *column) for column in columns]
        leads = {c: list(compress(self.rows, map(eq, own, tops))) for c, own in scores.items()}
        leaders = Counter(chain.from_iterable(leads.values()))
        frontier = {}
        for candidate, rows in leads.items():
            if all(leaders[row] > 1 for row in rows):
                leaders.subtract(rows)
            else:
                frontier[candidate] = len(rows)
        return frontier

    def length_frontier(self) -> list[CandidateState]:
        """Return those that beat every shorter candidate, shortest first."""
        frontier: list[CandidateState] = []
        for each in sorted(self.candidates, key=lambda c: (c.length, -self.quality(c))):
            if not frontier or self.quality(each) > self.quality(frontier[-1]):
                frontier.append(each)
        return frontier

    def grid(self) -> dict[Cell, CandidateState]:
        """Return the best candidate of each cell of the diversity grid."""
        return {each.cell: each for each in sorted(self.candidates, key=self._rank)}

    def part(self, candidates: Iterable[CandidateState]) -> "Archive":
        """Return an archive of these alone, for the frontiers among them."""
        part = Archive()
        part.rows, part.score_range, part.candidates = self.rows, self.score_range, list(candidates)
        part.set_metric, part.must_pass = self.set_metric, self.must_pass
        part._qualities, part._scores = self._qualities, self._scores
        return part

    def _cheapest_equal(self, top: CandidateState, others: list[CandidateState]) -> CandidateState:
        """Break a near tie by cost, but never at the price of the seed's score or of the target."""
        if not self.prefers_cheaper:
            return top
        floors = [self.quality(each) for each in self.elites if each.is_seed]
        reached = (goal for goal in (self.target, self.score_range.high) if goal is not None)
        floors += [goal - ROUNDING for goal in reached if self.quality(top) >= goal - ROUNDING]
        fit = (
            c for c in others if not c.unanswered and self.quality(c) >= max(floors, default=inf)
        )
        return cheapest_equal(top, fit, self.rows, self.score_range.low)

    def _row_scores(self, candidate: CandidateState) -> list[float]:
        """Return its val scores, with a failure so low that it leads on no row."""
        if candidate not in self._scores:
            scores = (candidate.outcomes[row].score for row in self.rows)
            self._scores[candidate] = [-inf if score is None else score for score in scores]
        return self._scores[candidate]

    def _winner(self, ranked: list[CandidateState]) -> CandidateState:
        """Return the best: from the best seed on, each that beats both it and the last to do so."""
        best = seed = next((each for each in ranked if each.is_seed), ranked[0])
        for each in ranked:
            if self._beats(each, best) and self._beats(each, seed):
                best = each
        return best

    def _beats(self, candidate: CandidateState, rival: CandidateState) -> bool:
        """Return whether a candidate is better than its rival.

        Means over different rows cannot be compared, as the unanswered ones may be the hard ones.
        Then the rows that both have decide, if those are most of the rival's.
        """
        gaps, theirs = self._gaps(candidate), self._gaps(rival)
        if gaps == theirs:
            return self._rank(candidate) > self._rank(rival)
        if 2 * len(gaps - theirs) >= len(self.rows) - len(theirs):
            return False
        if self.set_metric:
            shared = answered(self.rows, candidate, rival)
            return self.score_on(candidate, shared) > self.score_on(rival, shared)
        low = self.score_range.low
        return compare(candidate.outcomes, rival.outcomes, self.rows, failure_score=low).total > 0

    def _gaps(self, candidate: CandidateState) -> set[str]:
        """Return the val rows that the provider has not answered for it."""
        return {row for row in candidate.unanswered if split_of(row) == "val"}

    def _rank(self, candidate: CandidateState) -> tuple[int, float, int, bool, int]:
        """Order by must-pass rows and quality, then by fewer failures, a seed, a shorter text."""
        failures = candidate.failed and sum(
            candidate.outcomes[row].fault == "scorer" for row in self.rows
        )
        ties = -failures, candidate.is_seed, -candidate.length
        return -self.unmet(candidate), self.quality(candidate), *ties
