"""Implements `runs`, `status`, `result`, `watch` and `events`."""

from collections.abc import Collection
from contextlib import closing

import typer

from evofleet.cli.exit import FAILED, print_json
from evofleet.cli.runs.progress import Progress
from evofleet.cli.runs.views import runs_view, show_result, status_view
from evofleet.cli.terminal import err, out, say, warn
from evofleet.client.blocking import iterate_blocking, run_blocking
from evofleet.client.runs.reader import RunReader, list_runs, read_run, watch_run
from evofleet.handle import Run
from evofleet.mlflow import Logger
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.reporting.formatting import headline, spend_text
from evofleet.pipelines.reporting.schemas.result import Result, Status


def runs(redis: str | None, limit: int, as_json: bool) -> None:
    listed = run_blocking(list_runs(redis, limit))
    if as_json:
        print_json({"runs": [each.status.model_dump(mode="json") for each in listed]})
    elif listed:
        # A name that is wrapped or cut short cannot be typed back in.
        out.width = max(out.width, 160)
        out.print(runs_view(listed))
    else:
        say(out, f"There are no runs yet. `evofleet {'submit' if redis else 'demo'}` makes one.")


def status(redis: str | None, run: str, as_json: bool) -> None:
    found = (reader := run_blocking(read_run(redis, run))).status()
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        say(out, headline(found), "bold")
        out.print(status_view(found))
    warn(found.warnings)
    _tell_error(found)
    if not as_json and (step := reader.next_step()):
        say(out, step)


def result(redis: str | None, run: str, as_json: bool) -> None:
    reader = run_blocking(read_run(redis, run))
    print_result(reader, as_json)
    _tell_error(reader.status())
    if reader.result() is None:
        raise typer.Exit(FAILED)


def watch(redis: str | None, run: str, as_json: bool) -> None:
    progress = Progress()
    with progress.shown() as report, closing(iterate_blocking(watch_run(redis, run))) as readers:
        for reader in readers:
            report(reader.status())
    print_result(reader, as_json, already_said=progress.said)
    _tell_error(reader.status())
    if reader.state != "finished":
        raise typer.Exit(FAILED)


def events(
    redis: str | None, run: str, follow: bool, after: str | None, mlflow: str | None
) -> None:
    if mlflow and after:
        raise BadInput("--after: MLflow needs a run's first event, and skips what it has by itself")
    logger = Logger(mlflow) if mlflow else None
    for event in Run(run, redis=redis).events(follow=follow, after=after):
        if logger:
            logger(event)
        print_json(event.model_dump(mode="json"))


def print_result(reader: RunReader, as_json: bool, already_said: Collection[str] = ()) -> None:
    result, status = reader.result(), reader.status()
    if as_json:
        print_json(result.model_dump(mode="json") if result else _without_scores(status))
    elif result:
        show_result(result)
    else:
        say(out, f"{headline(status)} It has no result, as its seed is not fully evaluated.")
        say(out, spend_text(status.spend))
    warn((result or status).warnings, already_said)


def _without_scores(status: Status) -> dict[str, object]:
    """Return a status under the keys of a result, so that a script can read either."""
    known: dict[str, object] = status.model_dump(mode="json") | {
        "best": None,
        "seed": None,
    }
    known |= {key: [] for key in ("frontier", "grid", "text_frontier", "temperature_frontier")}
    return {key: known.get(key) for key in Result.model_fields}


def _tell_error(status: Status) -> None:
    if status.error:
        say(err, f"It stopped on this error: {status.error}", "red")
