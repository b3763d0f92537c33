"""What a reflection costs and takes, as the run has measured it."""

from math import ceil, inf, nan
from statistics import median

from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.state.evaluation_stats import EvaluationStats
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.stats.score_range import ROUNDING
from evofleet.schedulers.constants import TUNING
from evofleet.schedulers.limits.concurrency import evals_at_once


def reflection_seconds(spec: Spec, evaluations: EvaluationStats, usage: UsageCounters) -> float:
    """Return the mean latency of a reflection, or 0 before the first one is answered."""
    answered = usage.reflections - usage.open_reflections
    evaluating = evaluations.call_seconds * spec.evaluating.samples
    return max(0, usage.call_millis / 1000 - evaluating) / answered if answered > 0 else 0


def reflection_price(state: RunState, usage: UsageCounters) -> float:
    """Return how many rows a reflection is worth: its measured price, within `max_evals`.

    Under that limit rows are scarce however quick they are, and reflections do not count.
    """
    return min(_measured_price(state, usage), _most_rows(state.spec))


def rows_to_read(state: RunState, usage: UsageCounters) -> int:
    """Return on how many train rows a parent is worth scoring, to show reflection its failures.

    Rows that cost no dollars are weighed by the time that they hold a slot or, where they are too
    quick to be a hosted model's, by the time on the clock. A run's first ones may wait for a model
    to load, so some more are always scored.
    """
    spec, evaluations = state.spec, state.evaluations
    worth = TUNING.train_rows_per_price * _measured_price(state, usage)
    if spec.reflection_model and evaluations.call_seconds and not evaluations.usage.cost:
        seconds = TUNING.train_rows_per_price * _reflecting(state, usage)
        worth = seconds / (_latest_row_seconds(state) or ROUNDING)
        if is_evaluation_quick(state, usage):
            worth *= evals_at_once(spec, usage)
        if not usage.reflections:
            worth = max(worth, TUNING.first_parent_rows)
    return int(min(worth, _most_rows(spec), spec.sizes.train, TUNING.most_parent_rows))


def spare_reflections(state: RunState, usage: UsageCounters) -> int:
    """Return how many more calls a proposal can make, at a cost that is small beside its child's.

    That is none unless both models have a measured price in dollars.
    """
    if not (usage.reflection_cost and state.evaluations.usage.cost):
        return 0
    price = _in_dollars(state, usage)
    return int(TUNING.summaries_share * state.spec.sizes.val / price)


def is_evaluation_quick(state: RunState, usage: UsageCounters) -> bool:
    """Return whether a child is scored whole in a small part of the time that writing it takes."""
    return _scoring_over_writing(state, usage) <= TUNING.quick_evaluation


def is_evaluation_slow(state: RunState, usage: UsageCounters) -> bool:
    """Return whether one round's children fill the slots, for longer than a reflection takes."""
    spec = state.spec
    rows = spec.search.width * spec.search.islands * spec.sizes.minibatch
    fills = rows >= evals_at_once(spec, usage)
    return fills and _scoring_over_writing(state, usage) > TUNING.slow_evaluation


def _scoring_over_writing(state: RunState, usage: UsageCounters) -> float:
    """Return the time to score a child on its minibatch and val, in reflections, or NaN."""
    spec = state.spec
    if not state.evaluations.timed or spec.reflection_model is None:
        return nan
    at_once = evals_at_once(spec, usage)
    waves = sum(ceil(rows / at_once) for rows in (spec.sizes.minibatch, spec.sizes.val))
    return waves * _latest_row_seconds(state) / (_reflecting(state, usage) or ROUNDING)


def _measured_price(state: RunState, usage: UsageCounters) -> float:
    """Return how many rows could be scored for the price of one reflection.

    The price is in dollars where both have one. It is in the time that each holds a slot where one
    has none, or where time is the run's only limit.
    """
    spec, evaluations = state.spec, state.evaluations
    if usage.reflections <= usage.open_reflections:
        return TUNING.first_reflection_price if spec.reflection_model else 0
    only_time = spec.limits.max_seconds and not spec.limits.max_cost
    if usage.reflection_cost and evaluations.usage.cost and not only_time:
        return _in_dollars(state, usage)
    if not evaluations.call_seconds:
        return TUNING.first_reflection_price
    row = spec.evaluating.samples * evaluations.call_seconds / evaluations.timed
    return reflection_seconds(spec, evaluations, usage) / row


def _most_rows(spec: Spec) -> float:
    return (spec.limits.max_evals or inf) / spec.evaluating.samples / TUNING.fewest_children


def _in_dollars(state: RunState, usage: UsageCounters) -> float:
    rows = state.evaluations.usage
    row = state.spec.evaluating.samples * rows.cost / rows.calls
    return usage.reflection_cost / max(1, usage.reflections - usage.open_reflections) / row


def _reflecting(state: RunState, usage: UsageCounters) -> float:
    """Return the seconds that a reflection is expected to take."""
    if usage.reflections <= usage.open_reflections:
        return TUNING.usual_reflection_seconds
    return reflection_seconds(state.spec, state.evaluations, usage)


def _latest_row_seconds(state: RunState) -> float:
    return state.spec.evaluating.samples * median(state.evaluations.latest_seconds)
