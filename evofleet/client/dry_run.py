"""Implements `--dry-run`: scores the seed on a few rows, and estimates the whole run."""

from evofleet.client.build.plan import plan_search
from evofleet.client.build.problem import Problem
from evofleet.client.report import row_changes
from evofleet.client.score_only_run import plan_score_only, run_score_only
from evofleet.infra.models import prices
from evofleet.pipelines.config.spec import Limits, Model, Price
from evofleet.pipelines.records import Record
from evofleet.schedulers.limits.dry_run_estimate import Forecast, Sample, forecast

_ROWS = 3


class TriedRow(Record):
    """One row of a dry run, with the seed's output and score."""

    input: str
    expected: str | None
    output: str
    score: float | None
    feedback: str


class DryRun(Record):
    """The outcome of a dry run, as `--json` prints it."""

    metric: str
    rows: list[TriedRow]
    forecast: Forecast | None  # None where no row was scored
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
    expected = None
    if state.evaluations.successes:
        cost = None if usage.unpriced else usage.cost / usage.evals
        sample = Sample(
            state.evaluations.call_seconds / max(1, state.evaluations.timed), cost, seed.tokens
        )
        expected = forecast(spec, sample, _price(spec.task_model), _price(spec.reflection_model))
    said = {
        "notes": list(started.notes),
        "warnings": [*started.warnings, *state.lifecycle.warnings],
    }
    others = filter(None, (spec.reflection_model, spec.judge_model)) if limits.max_cost else ()
    for name in (model.name for model in others if not _price(model)):
        said["warnings"].append(f"The run will be refused: max_cost needs a price for {name}.")
    return DryRun(metric=spec.scoring.title, rows=tried, forecast=expected, **said)


def _price(model: Model | None) -> Price | None:
    return (model.price or prices.highest_price(prices.listing_of(model.name))) if model else None
