"""How the memory store adapts a run to a provider that bills more than a call's ceiling.

`lua/bound.lua` does the same on Redis, and explains the counts.
"""

from dataclasses import dataclass
from math import ceil

_WIDENING, _HEADROOM, _FIRST_CALLS = 3, 1.25, 4


@dataclass
class Bound:
    """What a run has learned of one kind of call. Amounts are in nanos."""

    margin: int = 0
    confirmed: int = 0
    bounded: int = 0

    @property
    def widest(self) -> int:
        """The calls that may be open."""
        return 1 + _WIDENING * self.confirmed

    def held_by(self, ceiling: int) -> int:
        return ceiling and ceiling + self.margin

    def hold(self, ceiling: int, calls: int) -> int:
        """Count one call more or fewer, and return the change in what the run holds."""
        self.bounded += calls if ceiling else 0
        return calls * self.held_by(ceiling)

    def learn(self, ceiling: int, cost: int) -> int:
        """Learn from a settled call's cost, and return the change in what the run holds."""
        if cost <= self.held_by(ceiling):
            self.confirmed += 1
            return 0
        rise = ceil(_HEADROOM * (cost - ceiling)) - self.margin
        self.margin, self.confirmed = self.margin + rise, 0
        return rise * self.bounded


def mean_hold(so_far: int, held: int, evals: int) -> int:
    """Return what evaluations hold on average, less the first few, once one more holds `held`."""
    return so_far + ceil((held - so_far) / max(1, evals - _FIRST_CALLS))
