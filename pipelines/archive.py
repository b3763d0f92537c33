"""The fully measured candidates, and the frontiers and the grid among them."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, compress
from math import inf
from operator import eq
from statistics import fmean

from evofleet.pipelines.grid import Cell
from evofleet.pipelines.members import Member, Scale, answered

ELITES = 32  # an island


class Archive:
    def __init__(self) -> None:
        self.rows: tuple[str, ...] = ()
        self.members: list[Member] = []
        self.best: Member | None = None
        self.room = ELITES
        # The seeds, the best few, the grid and the length frontier. Decisions read only these,
        # and so take no longer as the archive grows.
        self.elites: list[Member] = []
        self._low = Scale().low
        self._qualities: dict[str, tuple[float, float]] = {}
        self._scores: dict[Member, list[float]] = {}

    def add(self, member: Member, scale: Scale) -> bool:
        """Whether `member` raises the best score."""
        self.members.append(member)
        is_reordered = member.is_seed or scale.low != self._low
        field, self._low = self.members if is_reordered else [*self.elites, member], scale.low
        ranked = sorted(field, key=lambda m: self._rank(m, scale), reverse=True)
        gappy = [m for m in field if m.is_seed and m.unanswered]
        eligible = (m for m in ranked if m.is_seed or all(self._beats(m, s, scale) for s in gappy))
        before, self.best, part = self.best, next(eligible), self.part(field)
        kept = {self.best, *ranked[: self.room], *part.length_frontier(scale)}
        kept.update(part.grid(scale).values())
        self.elites = [m for m in field if m.is_seed or m in kept]
        return before is None or self.quality(self.best, scale) > self.quality(before, scale)

    def quality(self, member: Member, scale: Scale) -> float:
        """The mean over all of val, with every failure at the bottom of the scale."""
        known = self._qualities.get(member.id)
        if known is None or known[0] != scale.low:
            known = scale.low, fmean(scale.values(member.outcomes, self.rows))
            self._qualities[member.id] = known
        return known[1]

    def example_frontier(self, scale: Scale) -> dict[Member, int]:
        """Those that lead on some row, with how many rows each leads on (GEPA's frontier).

        Weakest first, a candidate is dropped if others that remain also lead on all of its rows.
        """
        scores = {
            member: self._row_scores(member)
            for member in sorted(self.members, key=lambda m: self._rank(m, scale))
        }
        tops = [max(scale.low, *column) for column in zip(*scores.values(), strict=True)]
        leads = {m: list(compress(self.rows, map(eq, own, tops))) for m, own in scores.items()}
        leaders = Counter(chain.from_iterable(leads.values()))
        frontier = {}
        for member, rows in leads.items():
            if all(leaders[row] > 1 for row in rows):
                leaders.subtract(rows)
            else:
                frontier[member] = len(rows)
        return frontier

    def length_frontier(self, scale: Scale) -> list[Member]:
        """Those that beat every shorter candidate, shortest first."""
        frontier: list[Member] = []
        for member in sorted(
            self.members, key=lambda m: (m.entry.candidate.length, -self.quality(m, scale))
        ):
            if not frontier or self.quality(member, scale) > self.quality(frontier[-1], scale):
                frontier.append(member)
        return frontier

    def grid(self, scale: Scale) -> dict[Cell, Member]:
        """The best of each kind of prompt."""
        return {m.cell: m for m in sorted(self.members, key=lambda m: self._rank(m, scale))}

    def part(self, members: Iterable[Member]) -> "Archive":
        """For the frontiers among these alone."""
        part = Archive()
        part.rows, part.members = self.rows, list(members)
        part._qualities, part._scores = self._qualities, self._scores
        return part

    def _row_scores(self, member: Member) -> list[float]:
        """A failure leads on no row."""
        if member not in self._scores:
            scores = (member.outcomes[row].score for row in self.rows)
            self._scores[member] = [-inf if score is None else score for score in scores]
        return self._scores[member]

    def _beats(self, member: Member, seed: Member, scale: Scale) -> bool:
        """On the rows that both got replies for: the provider's failures are no win over a seed."""
        rows = answered(self.rows, member, seed)
        return sum(scale.values(member.outcomes, rows)) > sum(scale.values(seed.outcomes, rows))

    def _rank(self, member: Member, scale: Scale) -> tuple[float, int, bool, int]:
        """A tie goes to fewer failures, then to a seed, then to the shorter text."""
        failures = (
            sum(member.outcomes[row].score is None for row in self.rows) if member.failed else 0
        )
        return (
            self.quality(member, scale),
            -failures,
            member.is_seed,
            -member.entry.candidate.length,
        )
