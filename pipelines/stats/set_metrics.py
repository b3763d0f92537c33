"""Metrics of a whole set of labelled rows, such as macro-F1, with their intervals.

Each is a mean over classes of a ratio of counts, and so no mean of row scores. Its uncertainty
comes from each row's influence on it, which is the delta method.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.stats.intervals import PLAIN, Interval, Tails, z_of

Cell = tuple[str, str]  # the expected label and the predicted one, which is "" if there is none
Confusion = Mapping[Cell, float]

_USUAL_RATIO = 0.7  # at which a row's credit is taken
_ADDED_ROWS = 2  # right ones, and as many wrong ones, for a metric of one class


class Ratio(NamedTuple):
    """A class's right rows, over a weighted sum of those predicted as it and those that are it."""

    predicted: float
    expected: float


PRECISION, RECALL, F1 = Ratio(1, 0), Ratio(0, 1), Ratio(0.5, 0.5)
OF_ALL_CLASSES = {"macro_f1": F1, "balanced_accuracy": RECALL}
OF_ONE_CLASS = {"precision": PRECISION, "recall": RECALL, "f1": F1}


class SetMetric(NamedTuple):
    """A ratio, of one class or averaged over all that occur, as scikit-learn does."""

    ratio: Ratio
    label: str | None = None

    def score(self, confusion: Confusion) -> float:
        terms = self.terms(confusion)
        return fmean([value for value, _ in terms.values()] or [0])

    def terms(self, confusion: Confusion) -> dict[str, tuple[float, float]]:
        """Return the ratio and its denominator, for each class that counts."""
        below = defaultdict[str, float](float)
        for (expected, predicted), rows in confusion.items():
            below[expected] += self.ratio.expected * rows
            below[predicted] += self.ratio.predicted * rows
        return {
            name: (confusion.get((name, name), 0) / size, size)
            for name, size in below.items()
            if name and size and self.label in (None, name)
        }

    def influences(self, confusion: Confusion) -> dict[Cell, float]:
        """Return by how much one more row in each cell would change the score."""
        terms = self.terms(confusion)
        return {cell: self._influence(cell, terms) for cell in confusion}

    def credit(self, cell: Cell, shares: Mapping[str, float]) -> float:
        """Return a row's score in a mean whose differences are about those of this metric.

        It is the row's influence at the classes' `shares` and a usual ratio. The gate can add such
        scores up row by row. For recall and balanced accuracy their mean is the metric itself.
        """
        counted = [name for name in shares if self.label in (None, name)]
        terms = {name: (_USUAL_RATIO, shares[name]) for name in counted}
        return self._influence(cell, terms) - self._influence((cell[0], ""), terms)

    def _influence(self, cell: Cell, terms: Mapping[str, tuple[float, float]]) -> float:
        expected, predicted = cell
        total = 0.0
        for name in {*cell} & terms.keys():
            value, size = terms[name]
            weight = self.ratio.expected * (name == expected)
            weight += self.ratio.predicted * (name == predicted)
            total += ((expected == predicted) - value * weight) / size
        return total / (len(terms) or 1)


def named(name: str) -> SetMetric | None:
    """Return the metric of a name such as `macro_f1` or `recall=fraud`, if it is one."""
    kind, _, label = name.partition("=")
    ratio = (OF_ONE_CLASS if label else OF_ALL_CLASSES).get(kind.strip().lower())
    return ratio and SetMetric(ratio, label.strip() or None)


def cell_of(outcome: Outcome) -> Cell:
    return outcome.label, outcome.predicted


def confusion_of(outcomes: Mapping[str, Outcome], rows: Iterable[str]) -> Counter[Cell]:
    """Count the rows by their expected and predicted labels."""
    return Counter(cell_of(outcomes[row]) for row in rows)


def estimate(metric: SetMetric, sides: Sequence[Sequence[Outcome]]) -> tuple[float, float]:
    """Return the centre of an interval and its standard error: of a score, or of a paired gain.

    `sides` has one candidate's outcomes, and then any rival's on the same rows. Each class gets a
    part of a right and a wrong row more, and for a pair those are a win and a loss. They stand for
    what a sample of a rare class may have missed. Copies of an input vary together.
    """
    inputs = defaultdict[str, list[tuple[Cell, ...]]](list)
    for place, row in enumerate(zip(*sides, strict=True)):
        inputs[row[0].copy_of or str(place)].append(tuple(map(cell_of, row)))
    groups = [(rows, 1.0) for rows in inputs.values()]
    labels = [metric.label] if metric.label else _classes(metric, sides)
    added = _ADDED_ROWS / len(sides) / sqrt(len(labels))
    for label in labels:
        right = label, label
        wrong = (label, "") if metric.ratio.expected else ("", label)
        groups += [([(right, wrong)], added), ([(wrong, right)], added)]
    centre, influences = 0.0, []
    for side, sign in enumerate((1, -1)[: len(sides)]):
        confusion = defaultdict[Cell, float](float)
        for rows, weight in groups:
            for row in rows:
                confusion[row[side]] += weight
        centre += sign * metric.score(confusion)
        of_cell = metric.influences(confusion)
        influences.append([sign * sum(of_cell[row[side]] for row in rows) for rows, _ in groups])
    totals = map(sum, zip(*influences, strict=True))
    return centre, sqrt(sum(w * total**2 for total, (_, w) in zip(totals, groups, strict=True)))


def _classes(metric: SetMetric, sides: Sequence[Sequence[Outcome]]) -> list[str]:
    """Return the classes that count for some side. For F1, one that is only predicted does."""
    return sorted({name for side in sides for name in metric.terms(Counter(map(cell_of, side)))})


def interval(
    value: float, centre: float, error: float, lowest: float, tails: Tails = PLAIN
) -> Interval:
    """Return the interval around an `estimate`. It holds `value`, and lies from `lowest` to 1."""
    low, high = centre - z_of(tails.low) * error, centre + z_of(tails.high) * error
    return min(max(low, lowest), value), max(min(high, 1), value)
