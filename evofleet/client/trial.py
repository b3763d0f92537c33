"""A dry run: the seed on a few rows, and a forecast of the whole."""

from evofleet.client.measuring import measure, plan_measuring
from evofleet.client.plan import plan_search
from evofleet.client.task import Task
from evofleet.infra.models import prices
from evofleet.pipelines.records import Record
from evofleet.pipelines.spec import Limits, Model, Price
from evofleet.schedulers.forecast import Forecast, Sample, forecast

_ROWS = 3


class TriedRow(Record):
    input: str
    expected: str | None
    output: str
    score: float | None
    feedback: str


class Trial(Record):
    metric: str
    rows: list[TriedRow]
    forecast: Forecast | None  # None where no row was scored
    notes: list[str]
    warnings: list[str]


async def dry_run(task: Task) -> Trial:
    started, seed = plan_search(task).started, task.seeds[0]
    spec, rows = started.spec, task.data.splits["train"][:_ROWS]
    limits = Limits(max_cost=spec.limits.max_cost, concurrency=spec.limits.concurrency)
    measured = await measure(plan_measuring(task, [seed], rows, limits))
    ledger, books = measured.ledger, measured.books
    outcomes, traces = ledger.seeds[0].outcomes, measured.traces
    tried = [
        TriedRow(
            input=row.input,
            expected=row.answer,
            output=traces[row.id].output,
            score=outcomes[row.id].score,
            feedback="\n".join(filter(None, (outcomes[row.id].error, traces[row.id].feedback))),
        )
        for row in measured.rows
        if row.id in outcomes
    ]
    expected = None
    if ledger.successes:
        cost = None if books.unpriced else books.cost / books.evals
        sample = Sample(ledger.call_seconds / max(1, ledger.timed), cost, seed.tokens)
        expected = forecast(spec, sample, _price(spec.task_model), _price(spec.reflection_model))
    said = {"notes": list(started.notes), "warnings": [*started.warnings, *ledger.warnings]}
    return Trial(metric=spec.scoring.title, rows=tried, forecast=expected, **said)


def _price(model: Model | None) -> Price | None:
    return (model.price or prices.highest_price(prices.listing_of(model.name))) if model else None
