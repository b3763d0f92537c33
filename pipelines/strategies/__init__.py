"""The ways to propose children, by name."""

from evofleet.pipelines.strategies.protocol import Strategy
from evofleet.pipelines.strategies.reflection import Reflection
from evofleet.pipelines.strategies.worked_examples import WorkedExamples

STRATEGIES: dict[str, Strategy] = {"reflection": Reflection(), "examples": WorkedExamples()}
