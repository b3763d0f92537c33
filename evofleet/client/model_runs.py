"""Divides a `verify` of several task models into one score-only run each, under one budget."""

from dataclasses import replace
from typing import Any

from evofleet.client.build.models import model_of
from evofleet.client.build.plan import Plan
from evofleet.client.build.previous_run import PreviousRun
from evofleet.client.build.problem import Problem
from evofleet.client.options.settings import read_settings
from evofleet.pipelines.config.spec import Limits
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.state.usage import UsageCounters

_MODEL_OPTIONS = ("task_model", "task_api_base", "task_price")


def for_each_model(given: dict[str, Any], previous: PreviousRun | None) -> list[dict[str, Any]]:
    """Return the options once for each task model, with that model and its price."""
    models, prices = given.get("task_model"), given.get("task_price")
    models = list(models) if isinstance(models, list | tuple) else [models]
    are_several = (
        isinstance(prices, list | tuple) and prices and isinstance(prices[0], list | tuple)
    )
    prices = [None] * len(models) if prices is None else prices if are_several else [prices]
    if not models or any(models.count(model) > 1 for model in models):
        raise BadOption("task_model", "must name one model or more, and each only once")
    if len(prices) != len(models):
        raise BadOption("task_price", f"needs one price for each task model, so {len(models)}")
    # Compared with others, the run's own model keeps its endpoint and price.
    own = previous and not previous.imported and models[1:] and previous.state.spec.task_model
    each = (
        given | {"task_model": None if own and model == own.name else model, "task_price": price}
        for model, price in zip(models, prices, strict=True)
    )
    return [{name: value for name, value in one.items() if value is not None} for one in each]


def with_model(problem: Problem, given: dict[str, Any], previous: PreviousRun | None) -> Problem:
    """Return the problem with the task model of these options, without reading its rows anew."""
    options = (previous.options(given) if previous else {}) | given
    own = read_settings({name: options.get(name) for name in _MODEL_OPTIONS})
    settings = problem.settings.model_copy(update={n: getattr(own, n) for n in _MODEL_OPTIONS})
    return replace(problem, settings=settings, model=model_of(settings, "task", problem.code))


def within(plan: Plan, limits: Limits) -> Plan:
    """Return the plan under these limits."""
    spec = plan.spec.model_copy(update={"limits": limits})
    return replace(plan, started=plan.started.model_copy(update={"spec": spec}))


def left_of(limits: Limits, usage: UsageCounters) -> Limits | None:
    """Return what is left of a budget, if anything is. An unanswered call counts at its most."""
    used = {"max_evals": usage.evals, "max_cost": usage.cost + usage.held_cost}
    left = {name: limit - used[name] for name in used if (limit := getattr(limits, name))}
    return limits.model_copy(update=left) if all(each > 0 for each in left.values()) else None
