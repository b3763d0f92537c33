"""What a run will use if only its limits end it, from a few evaluations of its seed."""

from math import inf
from typing import NamedTuple

from evofleet.pipelines.config.spec import USUAL_CONCURRENCY, Price, Spec
from evofleet.pipelines.records import Record
from evofleet.schedulers.limits.rung_sizes import least_evals

_MINIBATCHES_A_PROPOSAL = 2  # its child's, a part of its parent's, and val for the few that pass
_GROWTH = 300  # tokens that a prompt gains, on average over a run
_REQUEST, _THINKING = 2000, 1000  # tokens of a reflection, beside the prompts
_REFLECTION_SECONDS = 15


class Sample(NamedTuple):
    """The means of one evaluation in a dry run."""

    seconds: float
    cost: float | None
    prompt_tokens: int
    first_call: float = 0  # what a candidate pays more, once, to fill the provider's prompt cache


class Forecast(Record):
    evals: int
    reflections: int
    cost: float | None  # None where a model has no known price
    seconds: float


def forecast(spec: Spec, sample: Sample, task: Price | None, reflection: Price | None) -> Forecast:
    """Estimate a whole run's use, as the number of proposals that its tightest limit allows."""
    limits, samples, reflects = spec.limits, spec.evaluating.samples, bool(spec.reflection_model)
    evals = _MINIBATCHES_A_PROPOSAL * spec.sizes.minibatch * samples * spec.proposing.children
    prompt, cost = sample.prompt_tokens + _GROWTH, None
    if sample.cost is not None and (reflection or not reflects):
        read, written = _REQUEST + prompt * (1 + spec.proposing.mates), prompt + _THINKING
        cost = evals * (sample.cost + (task.of(_GROWTH, 0) if task else 0))
        cost += spec.proposing.children * sample.first_call
        cost += reflection.of(read, written) if reflection else 0
    slots = limits.concurrency or USUAL_CONCURRENCY
    seconds = evals * sample.seconds / (1 if spec.evaluating.serial else slots)
    seconds += reflects * _REFLECTION_SECONDS / max(1, slots / 3)
    fixed = least_evals(spec.sizes, 1) * samples / evals  # in proposals' worth
    proposals = min(
        (limits.max_evals or inf) / evals,
        (limits.max_cost or inf) / (cost or 1e-12),
        (limits.max_seconds or inf) / (seconds or 1e-3),
        (limits.max_rounds or inf) * spec.search.width * spec.search.islands + fixed,
    )
    return Forecast(
        evals=round(proposals * evals),
        reflections=reflects * max(1, round(proposals - fixed)),
        cost=cost and proposals * cost,
        seconds=round(proposals * seconds, 1),
    )
