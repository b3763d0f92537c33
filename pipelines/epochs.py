"""What the governor keeps of a run at the end of each epoch."""

from dataclasses import dataclass
from typing import NamedTuple


class Point(NamedTuple):
    length: int
    quality: float


@dataclass(frozen=True)
class Epoch:
    frontier: tuple[Point, ...]  # the quality/length frontier, shortest first
    evaluations: int
    cells: int  # of the grid, reached by children that passed their screen

    @property
    def best(self) -> float:
        return self.frontier[-1].quality

    def hypervolume(self, lowest: float, longest: int) -> float:
        """The area that the frontier dominates, with length as a share of `longest`."""
        qualities = [lowest, *(point.quality for point in self.frontier)]
        return sum(
            (point.quality - below) * max(0, 1 - point.length / longest)
            for below, point in zip(qualities, self.frontier, strict=False)
        )
