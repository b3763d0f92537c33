"""The store counts money in whole billionths of a dollar, so that sums are exact."""

from collections.abc import Mapping
from typing import Any

from evofleet.pipelines.state.usage import UsageCounters

_COSTS = (
    "eval_cost",
    "reflection_cost",
    "judgement_cost",
    "held_cost",
    "lost_cost",
    "saving",
    "eval_hold",
    "reflection_hold",
)


def nanos(dollars: float) -> int:
    return round(dollars * 1e9)


def dollars(nanos: int) -> float:
    return nanos / 1e9


def usage_from(counters: Mapping[str, int]) -> UsageCounters:
    """Return a run's stored counters in dollars and seconds."""
    fields: dict[str, Any] = {**counters, **{c: dollars(counters.get(c, 0)) for c in _COSTS}}
    return UsageCounters(seconds=fields.pop("millis") / 1000, **fields)
