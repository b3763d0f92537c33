"""Stand-ins for gepa's stoppers, samplers and selectors.

They only carry values. gepa's own classes are accepted too, as both are recognized by name.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evofleet.pipelines.errors import BadOption


@dataclass
class TimeoutStopCondition:
    """Stop after this many seconds. It sets `max_seconds`."""

    timeout_seconds: float


@dataclass
class ScoreThresholdStopper:
    """Stop at this val score. It sets `target`."""

    threshold: float


@dataclass
class MaxMetricCallsStopper:
    """Stop within this many evaluations. It sets `max_evals`."""

    max_metric_calls: int


@dataclass
class NoImprovementStopper:
    """Stop once the best score has stalled. It sets `patience`, with an `epoch` of 1."""

    max_iterations_without_improvement: int


class SingleMutationSampling:
    """Propose from one parent, once a round."""

    pass


@dataclass
class SameParentSampling:
    """Propose from one parent, `n` times a round."""

    n: int


@dataclass
class IndependentSampling:
    """Propose from `n` parents a round, once each."""

    n: int


@dataclass
class PxNSampling:
    """Propose from `p` parents a round, `n` times each."""

    p: int
    n: int


class AllImprovements:
    """Keep every child that beats its parent."""

    pass


class BestImprovement:
    """Keep only the best of a round's children. It sets `keep` to 1."""

    pass


@dataclass
class TopKImprovements:
    """Keep the best `k` of a round's children. It sets `keep`."""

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
    """Add to `options` what the objects in `given` stand for. Of two limits, the lower holds."""
    for each in given if isinstance(given, Iterable) else filter(None, [given]):
        if (name := type(each).__name__) not in _OPTIONS:
            raise BadOption(argument, f"evofleet has nothing like {name}")
        for option, source in _OPTIONS[name].items():
            value: Any = getattr(each, source) if isinstance(source, str) else source
            options[option] = value if options.get(option) is None else min(value, options[option])
