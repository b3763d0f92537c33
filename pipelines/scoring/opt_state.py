"""What an evaluator can be told of earlier results. It is public."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class OptState:
    """One example's best results so far, best first: dicts of a `score` and its `side_info`."""

    best_example_evals: list[dict[str, Any]]
