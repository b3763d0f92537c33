"""Implements `optimize` and `submit`."""

import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from evofleet.cli.exit import FAILED, INTERRUPTED, print_json
from evofleet.cli.options.run_file import given_options
from evofleet.cli.runs.progress import Progress
from evofleet.cli.runs.read import print_result
from evofleet.cli.terminal import err, out, say, warn
from evofleet.client.blocking import run_blocking
from evofleet.client.build.plan import Plan
from evofleet.client.runs import control
from evofleet.client.runs.prepare import prepare_run
from evofleet.client.runs.session import Listener, Session
from evofleet.mlflow import Logger
from evofleet.pipelines.errors import RunFailed


def optimize(
    run_file: Path | None, flags: Mapping[str, Any], as_json: bool, mlflow: str | None
) -> None:
    with given_options(run_file, flags) as options:
        follow(prepare_run(options), as_json, [Logger(mlflow)] if mlflow else [])


def submit(run_file: Path | None, flags: Mapping[str, Any], as_json: bool) -> None:
    with given_options(run_file, flags) as options:
        status = run_blocking(control.submit(prepare_run(options)))
    for note in status.notes:
        say(err, note, "dim")
    warn(status.warnings)
    if as_json:
        print_json(status.model_dump(mode="json"))
    else:
        say(out, status.run)


def follow(plan: Plan, as_json: bool, listeners: Sequence[Listener] = ()) -> None:
    """Run a plan to its end, show its progress and result, and say how to resume after a stop."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress, status, cause = Progress(), 0, None
    with progress.shown() as report:
        session = Session(plan, report, listeners)
        try:
            run_blocking(session.run())
        except KeyboardInterrupt:
            if session.reader is None:
                raise
            status = INTERRUPTED
        except RunFailed as error:
            status, cause = FAILED, error.cause
    assert session.reader is not None
    session.reader.abandoned = True
    print_result(session.reader, as_json, already_said=progress.said)
    if cause:
        say(err, f"Error: {cause}", "red")
    if status:
        first = "fix the cause and " if session.reader.state == "failed" else ""
        say(err, f"To resume, {first}run the command again with --name {plan.name}")
        raise typer.Exit(status)
