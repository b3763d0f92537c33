"""A row's objectives, read from what a metric returned, and their weighted sum."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import SupportsFloat, cast

from evofleet.pipelines.data.outcomes import SCORE
from evofleet.pipelines.text import well_formed

_LARGEST = 1e100  # its square, summed over any data set, is still a float
_MOST_OBJECTIVES, _LONGEST_NAME = 32, 100


class Unusable(Exception):
    """The user's code gave no result that can be used. The message says why."""


@dataclass(frozen=True)
class WeightedSum:
    """A `scoring_fn` that adds up objectives times their weights.

    It is plain data, so that it reaches a fleet with no import.
    """

    weights: Mapping[str, float]

    def __call__(self, objectives: Mapping[str, float]) -> float:
        if absent := [name for name in self.weights if name not in objectives]:
            raise Unusable(
                f"the score needs the objective {absent[0]!r}, and this row has only "
                f"{', '.join(objectives)}. The option scoring_fn says what to rank on"
            )
        return number(sum(weight * objectives[name] for name, weight in self.weights.items()))


def maximize_metric(name: str = SCORE, /, **weights: float) -> WeightedSum:
    """Return a `scoring_fn` that ranks on the objective `name`, plus others times `weights`.

    `maximize_metric("accuracy", tokens=-0.001)` gives up 0.01 of accuracy for ten tokens saved.
    """
    return WeightedSum({name: 1.0, **weights})


def read_result(value: object) -> tuple[dict[str, float], object]:
    """Split what a metric or evaluator returned into its objectives and its side info.

    It may be a number or a dict of numbers, alone or in a pair with the info. Anything else raises
    `Unusable`.
    """
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    result, info = cast(Sequence[object], value) if is_pair else (value, None)
    named = result if isinstance(result, Mapping) else {SCORE: result}
    if not 0 < len(named) <= _MOST_OBJECTIVES:
        raise Unusable(f"it returned {len(named)} objectives, and not 1 to {_MOST_OBJECTIVES}")
    if not all(isinstance(name, str) and len(name) <= _LONGEST_NAME for name in named):
        raise Unusable(f"it returned {reprlib.repr(named)}, whose keys are not short names")
    objectives = {well_formed(name): number(score) for name, score in named.items()}
    return objectives, info


def number(value: object) -> float:
    """Return `value` as a finite float, or raise `Unusable`."""
    if isinstance(value, str) or not isinstance(value, float | int | SupportsFloat):
        raise Unusable(f"it returned {reprlib.repr(value)} where a number belongs")
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise Unusable(f"it returned {reprlib.repr(value)}: {error}") from error
    if not abs(result) <= _LARGEST:
        raise Unusable(f"it returned {result}, and a score must be a finite number")
    return result
