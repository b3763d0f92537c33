"""What a reflection costs and takes, as the run has measured it."""

from math import inf

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.schedulers.constants import TUNING


def reflection_seconds(spec: Spec, evaluations: EvaluationStats, usage: UsageCounters) -> float:
    """Return the mean latency of a reflection, or 0 before the first one is answered."""
    answered = usage.reflections - usage.open_reflections
    evaluating = evaluations.call_seconds * spec.evaluating.samples
    return max(0, usage.call_millis / 1000 - evaluating) / answered if answered > 0 else 0


def reflection_price(state: RunState, usage: UsageCounters) -> float:
    """Return how many rows a reflection is worth: its measured price, within `max_evals`.

    Under that limit rows are scarce however quick they are, and reflections do not count.
    """
    spec = state.spec
    most = (spec.limits.max_evals or inf) / spec.evaluating.samples / TUNING.fewest_children
    return min(_measured_price(state, usage), most)


def _measured_price(state: RunState, usage: UsageCounters) -> float:
    """Return how many rows could be scored for the price of one reflection.

    The price is in dollars where both have one. It is in the time that each holds a slot where one
    has none, or where time is the run's only limit.
    """
    spec, evaluations = state.spec, state.evaluations
    answered, samples = usage.reflections - usage.open_reflections, spec.evaluating.samples
    if answered <= 0:
        return TUNING.first_reflection_price if spec.reflection_model else 0
    only_time = spec.limits.max_seconds and not spec.limits.max_cost
    if usage.reflection_cost and evaluations.usage.cost and not only_time:
        row = samples * evaluations.usage.cost / evaluations.usage.calls
        return usage.reflection_cost / answered / row
    if not evaluations.call_seconds:
        return TUNING.first_reflection_price
    row = samples * evaluations.call_seconds / evaluations.timed
    return reflection_seconds(spec, evaluations, usage) / row
