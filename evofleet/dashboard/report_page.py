"""A report as one HTML file, with no script and nothing to fetch."""

from importlib.resources import files

from markupsafe import Markup

from evofleet.client.prompt_files import as_scored
from evofleet.client.report import report_of
from evofleet.client.runs.reader import RunReader, open_run, read
from evofleet.client.shown_rows import shown_rows
from evofleet.dashboard.rendering import render
from evofleet.infra.store.log_reader import RunView
from evofleet.pipelines.reporting.build_summary import exportable
from evofleet.pipelines.reporting.row_groups import grouped, shared_rows
from evofleet.pipelines.reporting.schemas.report import Report
from evofleet.pipelines.stats.must_pass import failed

_MOST_ROWS = 500  # of each group


async def report_with_page(redis: str | None, name: str) -> tuple[Report, str]:
    async with open_run(redis, name) as (backend, run):
        reader = await read(backend, RunView(run))
        return (report := await report_of(reader)), await page_of(reader, report)


async def page_of(reader: RunReader, report: Report) -> str:
    run, state, result = reader.view.run, reader.view.state, report.result
    seed, best = (state.population.by_id[each.id] for each in (result.seed, result.best))
    groups = grouped(state, seed, best, shared_rows(seed, best, result.gain.on))
    sides = {"The seed": seed} | ({} if best is seed else {"The best": best})
    style = files("evofleet.dashboard") / "static" / "style.css"
    return render(
        "report",
        report=report,
        result=result,
        prompt=await as_scored(run, exportable(state, best)),
        sides=list(sides),
        rows={
            name: await shown_rows(run, list(sides.values()), group[:_MOST_ROWS])
            for name, group in groups.items()
        },
        unmet=await shown_rows(run, [best], failed(best.outcomes, state.spec)),
        style=Markup(style.read_text("utf-8")),
    )
