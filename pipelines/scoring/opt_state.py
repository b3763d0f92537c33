"""The public record of earlier results that an evaluator can ask for."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class OptState:
    """The best results so far on the current example, for an evaluator.

    `best_example_evals` has them best first, each a dict of a `score` and its `side_info`.
    """

    best_example_evals: list[dict[str, Any]]
