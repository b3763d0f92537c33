"""What a number of rows can show: the smallest gain, and the rows that a gain needs."""

from bisect import bisect_left
from math import ceil, floor, log10

from evofleet.pipelines.stats.intervals import PLAIN, Tails, padded_mean, z_of

_POWER = 0.8  # the chance of showing a gain that is there


def smallest_gain(rows: int, worse: float, tails: Tails) -> float | None:
    """Return the least gain in a pass rate that is shown while a share of the rows gets `worse`.

    It is None where the rows are too few to show any.
    """
    losses = round(worse * rows)

    def is_shown(wins: int) -> bool:
        mean, error = padded_mean((1, -1, 0), (wins, losses, rows - wins - losses), (-1, 1))
        return mean > z_of(tails.low) * error

    wins = bisect_left(range(rows - losses + 1), True, key=is_shown)
    return (wins - losses) / rows if wins + losses <= rows else None


def rows_needed(gain: float, error: float, rows: float) -> int:
    """Return how many new rows would show a true `gain` 4 times in 5, to two digits.

    `error` is the standard error that `rows` rows gave.
    """
    errors = z_of(PLAIN.low) + z_of(1 - _POWER)
    needed = max(2, rows * (errors * error / gain) ** 2)
    step: int = 10 ** max(0, floor(log10(needed)) - 1)
    return ceil(needed / step) * step
