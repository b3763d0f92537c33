"""Implements `--dry-run`: scores the seed on a few rows, and estimates the whole run."""

from collections import Counter
from datetime import UTC, datetime
from typing import Literal

from evofleet.client.build.plan import plan_search
from evofleet.client.build.problem import Problem
from evofleet.client.report import row_changes
from evofleet.client.score_only_run import plan_score_only, run_score_only
from evofleet.infra.models import prices
from evofleet.pipelines.config.spec import Limits, Model, Price, Spec
from evofleet.pipelines.records import Record
from evofleet.pipelines.state.usage import UsageCounters
from evofleet.pipelines.stats.intervals import PLAIN, effective_rows
from evofleet.pipelines.stats.power import smallest_gain
from evofleet.pipelines.stats.selection import selection_tails
from evofleet.schedulers.limits.dry_run_estimate import Forecast, Sample, forecast

_ROWS = 3
_USUALLY_WORSE = 0.05  # the share of rows that a better prompt still breaks


class TriedRow(Record):
    """One row of a dry run, with the seed's output and score."""

    input: str
    expected: str | None
    output: str
    score: float | None
    feedback: str


class Detectable(Record):
    """The smallest gains in a pass rate that the run's rows could show, or None if none."""

    on: Literal["val", "test"]
    n: int  # rows, with copies counted as they are in an interval
    smallest: float | None  # if no row gets worse
    typical: float | None  # if 1 row in 20 does


class DryRun(Record):
    """The outcome of a dry run, as `--json` prints it."""

    metric: str
    rows: list[TriedRow]
    forecast: Forecast | None  # None where no row was scored
    detectable: Detectable | None  # None also for a single problem, where only its noise matters
    notes: list[str]
    warnings: list[str]


async def dry_run(problem: Problem) -> DryRun:
    started, seed = plan_search(problem).started, problem.seeds[0]
    spec, rows = started.spec, problem.data.splits["train"][:_ROWS]
    limits = Limits(max_cost=spec.limits.max_cost, concurrency=spec.limits.concurrency)
    plan = plan_score_only(problem, [seed], rows, limits)
    async with run_score_only(plan) as view:
        state, usage, (candidate,) = view.state, view.usage, view.state.population.seeds
        scored = [row.id for row in plan.rows if row.id in candidate.outcomes]
        changes = await row_changes(view.run, None, candidate, scored)
    tried = [TriedRow(input=row.input, expected=row.expected, **dict(row.after)) for row in changes]
    expected = detectable = None
    if state.evaluations.successes:
        cost = None if usage.unpriced else usage.cost / usage.evals
        seconds = state.evaluations.call_seconds / max(1, state.evaluations.timed)
        sample, task = Sample(seconds, cost, seed.tokens), _price(spec.task_model)
        if spec.prompted_model and usage.saving > 0:
            sample, task = _once_cached(sample, usage, spec.prompted_model)
        expected = forecast(spec, sample, task, _price(spec.reflection_model))
        detectable = None if spec.one_problem else _detectable(problem, spec, expected)
    said = {
        "notes": list(started.notes),
        "warnings": [*started.warnings, *state.lifecycle.warnings],
    }
    others = filter(None, (spec.reflection_model, spec.judge_model)) if limits.max_cost else ()
    for name in (model.name for model in others if not _price(model)):
        said["warnings"].append(f"The run will be refused: max_cost needs a price for {name}.")
    for model in filter(None, (spec.reflection_model, spec.judge_model)):
        found = prices.deprecation(
            model.name, prices.listing_of(model.name), datetime.now(UTC).date()
        )
        said["warnings"] += [found] if found and found not in said["warnings"] else []
    return DryRun(
        metric=spec.scoring.title, rows=tried, forecast=expected, detectable=detectable, **said
    )


def _once_cached(sample: Sample, usage: UsageCounters, model: Model) -> tuple[Sample, Price | None]:
    """Return the sample and the price as they are once a candidate's prefix is cached.

    The first of the calls wrote the prefix and the others read it, which gives its length.
    """
    rates = prices.rates_of(prices.listing_of(model.name), model.price, 0)
    if rates is None or sample.cost is None or rates.cache_read >= rates.input:
        return sample, _price(model)
    discount, surcharge = rates.input - rates.cache_read, rates.cache_write - rates.input
    tokens = usage.saving / max(discount, (usage.evals - 1) * discount - surcharge)
    first_call = min(usage.cost, tokens * (discount + surcharge))
    later = sample._replace(cost=(usage.cost - first_call) / usage.evals, first_call=first_call)
    return later, Price(input=1e6 * rates.cache_read, output=1e6 * rates.output)


def _detectable(problem: Problem, spec: Spec, expected: Forecast) -> Detectable:
    """Return what test can show or, without it, val once the expected children have competed."""
    on: Literal["val", "test"] = "test" if spec.sizes.test else "val"
    copies = Counter(problem.data.copies(on).values()).values()
    alone = len(problem.data.splits[on]) - sum(copies) - len(copies)
    n = int(effective_rows([1] * alone + [1 + each for each in copies]))
    rivals = max(1, expected.reflections) * spec.proposing.children
    tails = PLAIN if on == "test" else selection_tails(rivals, n)
    smallest, typical = (smallest_gain(n, worse, tails) for worse in (0, _USUALLY_WORSE))
    return Detectable(on=on, n=n, smallest=smallest, typical=typical)


def _price(model: Model | None) -> Price | None:
    return (model.price or prices.highest_price(prices.listing_of(model.name))) if model else None
