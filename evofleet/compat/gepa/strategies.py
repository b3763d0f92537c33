"""Stand-ins for gepa's stoppers, samplers and selectors. Its own are taken too, by name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evofleet.pipelines.errors import BadOption


@dataclass
class TimeoutStopCondition:
    timeout_seconds: float


@dataclass
class ScoreThresholdStopper:
    threshold: float


@dataclass
class MaxMetricCallsStopper:
    max_metric_calls: int


@dataclass
class NoImprovementStopper:
    max_iterations_without_improvement: int


class SingleMutationSampling:
    pass


@dataclass
class SameParentSampling:
    n: int


@dataclass
class IndependentSampling:
    n: int


@dataclass
class PxNSampling:
    p: int
    n: int


class AllImprovements:
    pass


class BestImprovement:
    pass


@dataclass
class TopKImprovements:
    k: int


# Each of our options, with its value or the name of the attribute that holds it.
_OPTIONS: dict[str, dict[str, int | str | None]] = {
    "TimeoutStopCondition": {"max_seconds": "timeout_seconds"},
    "ScoreThresholdStopper": {"target": "threshold"},
    "MaxMetricCallsStopper": {"max_evals": "max_metric_calls"},
    "NoImprovementStopper": {"epoch": 1, "patience": "max_iterations_without_improvement"},
    "SingleMutationSampling": {"parents": 1, "mutations": 1},
    "SameParentSampling": {"parents": 1, "mutations": "n"},
    "IndependentSampling": {"parents": "n", "mutations": 1},
    "PxNSampling": {"parents": "p", "mutations": "n"},
    "AllImprovements": {"keep": None},
    "BestImprovement": {"keep": 1},
    "TopKImprovements": {"keep": "k"},
}


def add_options(options: dict[str, Any], argument: str, given: object) -> None:
    """Of two limits, the lower holds."""
    for each in given if isinstance(given, Iterable) else filter(None, [given]):
        if (name := type(each).__name__) not in _OPTIONS:
            raise BadOption(argument, f"evofleet has nothing like {name}")
        for option, source in _OPTIONS[name].items():
            value: Any = getattr(each, source) if isinstance(source, str) else source
            options[option] = value if options.get(option) is None else min(value, options[option])
