"""How a search has advanced: the verdicts on each rung, and snapshots of its frontier."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from evofleet.pipelines.state.candidate_state import CandidateState
from evofleet.pipelines.state.diversity_grid import Cell
from evofleet.pipelines.state.log_entries import Decided


class Point(NamedTuple):
    length: int
    quality: float


@dataclass(frozen=True)
class Snapshot:
    """What the convergence check needs to know of a run at one moment."""

    frontier: tuple[Point, ...]  # the quality/length frontier, shortest first
    evaluations: int
    cells: int  # of the diversity grid, reached by children that passed their minibatch

    @property
    def best(self) -> float:
        return self.frontier[-1].quality

    def hypervolume(self, lowest: float, longest: int) -> float:
        """Return the area that the frontier dominates, with length as a share of `longest`."""
        qualities = [lowest, *(point.quality for point in self.frontier)]
        return sum(
            (point.quality - below) * max(0, 1 - point.length / longest)
            for below, point in zip(qualities, self.frontier, strict=False)
        )


class Finisher(NamedTuple):
    """A candidate that was compared with a rival on a rung."""

    candidate: CandidateState
    gain: float
    passed: bool


class Progress:
    """The view of a run that the stagnation guards and the convergence check read."""

    def __init__(self) -> None:
        self.finishers = defaultdict[int, list[Finisher]](list)  # by rung, in order
        self.finished: list[CandidateState] = []  # pruned or archived, in order
        self.cells: set[Cell] = set()
        # For each rung, the first job admitted after a candidate last moved up from it or, on the
        # last, raised the best score.
        self.last_advance: dict[int, int] = {}
        self.snapshots: list[Snapshot] = []  # as each proposal closed, once there was a best

    @property
    def minibatch_prune_rate(self) -> float | None:
        """The share of the children with a verdict on their minibatch that were pruned there."""
        decided = self.finishers[0]
        return sum(not each.passed for each in decided) / len(decided) if decided else None

    def record_verdict(self, candidate: CandidateState, decided: Decided) -> None:
        """Record a verdict with its rung, and the cell of a candidate that passed a comparison."""
        if decided.verdict in ("pruned", "archived"):
            self.finished.append(candidate)
        if decided.gain is not None:
            passed = decided.verdict != "pruned"
            self.finishers[decided.rung].append(Finisher(candidate, decided.gain, passed))
            if passed:
                self.cells.add(candidate.cell)

    def restart(self, last_rung: int, next_job: int) -> None:
        """Forget the stagnation so far, so that a run's new settings get a fair try."""
        self.last_advance = dict.fromkeys(range(last_rung + 1), next_job)
        self.snapshots.clear()
