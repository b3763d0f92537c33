"""The candidates that were scored on all of val, and the frontiers and the grid among them."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, compress
from math import inf
from operator import eq
from statistics import fmean

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.diversity_grid import Cell
from evofleet.pipelines.stats.paired import compare
from evofleet.pipelines.stats.score_range import ScoreRange

ELITES = 32  # an island


class Archive:
    """An index of the fully scored candidates, by their mean on val."""

    def __init__(self) -> None:
        self.rows: tuple[str, ...] = ()
        self.score_range = ScoreRange()
        self.candidates: list[CandidateState] = []
        self.best: CandidateState | None = None
        self.room = ELITES
        # The seeds, the best few, the grid and the length frontier. Decisions read only these,
        # and so take no longer as the archive grows.
        self.elites: list[CandidateState] = []
        self._ranked_at_low = self.score_range.low
        self._qualities: dict[str, tuple[float, float]] = {}
        self._scores: dict[CandidateState, list[float]] = {}

    def add(self, candidate: CandidateState) -> bool:
        """Add a candidate, and return whether it raises the best score."""
        self.candidates.append(candidate)
        is_reordered = candidate.is_seed or self.score_range.low != self._ranked_at_low
        field = self.candidates if is_reordered else [*self.elites, candidate]
        self._ranked_at_low = self.score_range.low
        ranked = sorted(field, key=self._rank, reverse=True)
        incomplete = [seed for seed in field if seed.is_seed and seed.unanswered]
        eligible = (c for c in ranked if c.is_seed or all(self._beats(c, s) for s in incomplete))
        before, self.best, part = self.best, next(eligible), self.part(field)
        kept = {self.best, *ranked[: self.room], *part.length_frontier(), *part.grid().values()}
        self.elites = [each for each in field if each.is_seed or each in kept]
        return before is None or self.quality(self.best) > self.quality(before)

    def quality(self, candidate: CandidateState) -> float:
        """Return its mean over all of val, with every failure as the lowest score."""
        known, low = self._qualities.get(candidate.id), self.score_range.low
        if known is None or known[0] != low:
            known = low, fmean(self.score_range.values(candidate.outcomes, self.rows))
            self._qualities[candidate.id] = known
        return known[1]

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
        for each in sorted(self.candidates, key=lambda c: (c.content.length, -self.quality(c))):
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
        part._qualities, part._scores = self._qualities, self._scores
        return part

    def _row_scores(self, candidate: CandidateState) -> list[float]:
        """Return its val scores, with a failure so low that it leads on no row."""
        if candidate not in self._scores:
            scores = (candidate.outcomes[row].score for row in self.rows)
            self._scores[candidate] = [-inf if score is None else score for score in scores]
        return self._scores[candidate]

    def _beats(self, candidate: CandidateState, seed: CandidateState) -> bool:
        """Compare the two row by row, so that the provider's failures are no win over a seed."""
        low = self.score_range.low
        return compare(candidate.outcomes, seed.outcomes, self.rows, failure_score=low).total > 0

    def _rank(self, candidate: CandidateState) -> tuple[float, int, bool, int]:
        """Order by quality. A tie goes to fewer failures, then a seed, then the shorter text."""
        rows = self.rows if candidate.failed else ()
        failures = sum(candidate.outcomes[row].score is None for row in rows)
        return self.quality(candidate), -failures, candidate.is_seed, -candidate.content.length
