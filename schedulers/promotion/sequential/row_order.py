"""Which val rows tell candidates apart, as the incumbent's peers have shown."""

from collections.abc import Sequence
from statistics import fmean

from evofleet.pipelines.stats.paired import Comparison
from evofleet.pipelines.stats.sequential import RowProfile
from evofleet.schedulers.constants import TUNING


def row_profiles(rows: Sequence[str], peers: Sequence[Comparison]) -> dict[str, RowProfile]:
    """Return each row's profile, by the peers' comparisons with the incumbent, in order.

    A row's weight is how much the peers differ from the incumbent there, and the heaviest rows go
    first. It is pulled towards the mean of all,
    since a row that none has changed may still change.

    The incumbent was picked for its luck too, and the telling rows are where it had that luck. Each
    row's offset takes that out. Without it, good children were pruned so early that the order cost
    a fourteenth of the gain on recorded results.
    """
    counts = dict.fromkeys(rows, 0)
    totals, squares = dict.fromkeys(rows, 0.0), dict.fromkeys(rows, 0.0)
    for pair in peers:
        for row, difference in zip(pair.rows, pair.differences, strict=True):
            counts[row] += 1
            totals[row] += difference
            squares[row] += difference * difference
    if not any(squares.values()):
        return dict.fromkeys(rows, RowProfile())
    usual, pull = sum(squares.values()) / sum(counts.values()), TUNING.usual_row_weight
    weights = {row: (squares[row] / usual + pull) / (counts[row] + pull) for row in rows}
    gains = {row: totals[row] / (counts[row] + TUNING.offset_pull) for row in rows}
    mean_weight, mean_gain = fmean(weights.values()), fmean(gains.values())
    profiles = {
        row: RowProfile(weight := weights[row] / mean_weight, gains[row] - weight * mean_gain)
        for row in rows
    }
    # Rounded, so that the last digit of a score cannot reorder rows that are alike.
    return dict(sorted(profiles.items(), key=lambda item: -round(item[1].weight, 6)))
