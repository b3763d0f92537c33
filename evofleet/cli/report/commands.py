"""Declares the commands that show, verify and share what a run found."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from evofleet.cli.exit import exits
from evofleet.cli.options.flags import MORE_OPTIONS, with_flags
from evofleet.cli.options.shared import Json, Redis, Run
from evofleet.pipelines.config.option import Topic

app = typer.Typer()
_PANEL = "Check and share"
_FOR_EACH_MODEL = ("--task-model", "--task-price")  # `verify` declares these, to take several


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command(rich_help_panel=_PANEL)
def dashboard(
    listen: Annotated[str, _option("[HOST:]PORT", "A port alone is on loopback.")] = "8420",
    allow_host: Annotated[
        list[str] | None, _option("NAME", "A host name that it is reached by.")
    ] = None,
    redis: Redis = None,
) -> None:
    """Serve live pages of the runs and fleet. Off loopback it needs EVOFLEET_DASHBOARD_TOKEN."""
    with exits():
        from evofleet.cli.report import actions

        actions.dashboard(redis, listen, allow_host or [])


@app.command(rich_help_panel=_PANEL)
def report(
    run: Run,
    html: Annotated[Path | None, _option("FILE", "Write one self-contained page.")] = None,
    redis: Redis = None,
    as_json: Json = False,
) -> None:
    """Show whether a run's best is better, what changed, where it fails and what it cost."""
    with exits(as_json):
        from evofleet.cli.report import actions

        actions.report(redis, run, html, as_json)


@app.command(rich_help_panel=_PANEL, epilog=MORE_OPTIONS)
@with_flags(
    lambda flag: flag.verify and flag.spelling not in _FOR_EACH_MODEL,
    short_help=True,
    show_defaults=False,
)
def verify(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Score this run's best.")
    ] = None,
    candidate: Annotated[
        str | None, _option("ID", "Score another of the run's candidates.")
    ] = None,
    prompt: Annotated[str | None, _option("TEXT", "Score this prompt.")] = None,
    prompt_file: Annotated[Path | None, _option("FILE", "Score the prompt in this file.")] = None,
    against: Annotated[
        str | None, _option("ID", "Compare with this candidate. Default: the seed.")
    ] = None,
    baseline_file: Annotated[
        Path | None, _option("FILE", "Compare with the prompt in this file.")
    ] = None,
    data: Annotated[
        str | None, _option("FILE", "The rows. Default: the run's test, or else its val.")
    ] = None,
    repeats: Annotated[int, _option("N", "Scores to average for each row.")] = 1,
    min_score: Annotated[float | None, _option("X", "Exit with 1 below this score.")] = None,
    min_gain: Annotated[float | None, _option("X", "Exit with 1 below this gain.")] = None,
    max_broken: Annotated[
        int | None, _option("N", "Exit with 1 if more rows than this get worse.")
    ] = None,
    task_model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL",
            help="The litellm model that follows the prompt. Repeat it to compare several.",
            rich_help_panel=Topic.MODELS.value,
        ),
    ] = None,
    task_price: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IN,OUT",
            help="Dollars for a million input and output tokens. One for each task model.",
            hidden=True,
            rich_help_panel=Topic.MODELS.value,
        ),
    ] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Score a prompt afresh, on any data and model, and compare it with another.

    A run's own model and metric apply unless you give others. For example:
    evofleet verify tickets --data holdout.csv --min-gain 0.02
    """
    with exits(as_json):
        from evofleet.cli.report import actions

        asked = {"run": run, "candidate": candidate, "prompt": prompt, "against": against}
        thresholds = {
            "data": data,
            "repeats": repeats,
            "min_score": min_score,
            "min_gain": min_gain,
            "max_broken": max_broken,
        }
        files = {"prompt": prompt_file, "baseline": baseline_file}
        prices = [price.split(",") for price in task_price or ()]
        models = {"task_model": task_model or None, "task_price": prices or None}
        actions.verify(asked | thresholds, files, given, models, as_json)


@app.command(rich_help_panel=_PANEL)
def export(
    run: Run,
    what: Annotated[
        Literal["best", "prompt", "frontier", "results", "run"],
        typer.Option(
            help="The best text, its whole request as a template, the frontier as JSON, each row "
            "as CSV, or the whole run."
        ),
    ] = "best",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: stdout.")
    ] = None,
    redis: Redis = None,
) -> None:
    """Write out a run's results, or the whole run as one portable file."""
    with exits():
        from evofleet.cli.report import actions

        actions.export(redis, run, what, output)


@app.command("import", rich_help_panel=_PANEL)
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `export --what run`.")],
    name: Annotated[str | None, _option("RUN", "Default: the exported name.")] = None,
    redis: Redis = None,
) -> None:
    """Add an exported run, and print its name. It starts no work."""
    with exits():
        from evofleet.cli.report import actions

        actions.import_(redis, file, name)
