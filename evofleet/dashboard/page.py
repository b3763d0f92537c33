"""A report as one HTML file, with no script and nothing to fetch."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from evofleet.pipelines.reporting import formatting
from evofleet.pipelines.reporting.schemas.report import Report


def page_of(report: Report) -> str:
    folder, result = files("evofleet.dashboard"), report.result
    scores = [
        (f"{name} on {split}", name, score)
        for split in ("val", "test")
        for name in ("seed", "best")
        if (score := getattr(getattr(result, name), split))
    ]
    low = min(0, *(score.low for *_, score in scores))
    high = max(1, *(score.high for *_, score in scores))
    template = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True
    ).from_string((folder / "report.html").read_text("utf-8"))
    return template.render(
        report=report,
        result=result,
        scores=scores,
        low=low,
        high=high,
        percent=lambda value: f"{100 * (value - low) / (high - low):.1f}%",
        formatting=formatting,
        style=Markup((folder / "static" / "style.css").read_text("utf-8")),
    )
