"""What `optimize` and `demo` do once they have their options."""

import signal
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from evofleet.cli.options import Given
from evofleet.cli.outcome import FAILED, INTERRUPTED
from evofleet.cli.progress import Progress
from evofleet.cli.reports import print_result
from evofleet.cli.terminal import err, say
from evofleet.client.blocking import run_blocking
from evofleet.client.plan import Plan, plan_run
from evofleet.client.session import Session
from evofleet.pipelines.errors import BadInput, BadOption, RunFailed


def optimize(run_file: Path | None, flags: Mapping[str, Any], as_json: bool) -> None:
    # For the user's module:function. They come last, so that no file shadows a library.
    sys.path += [str(folder) for folder in (Path.cwd(), run_file and run_file.parent) if folder]
    given = Given()
    try:
        if run_file:
            given.add_file(run_file)
        given.add_flags(flags)
        follow(plan_run(given.with_prompts_read()), as_json)
    except BadOption as error:
        raise BadInput(f"{given.where(error.option)}: {error.problem}") from error


def follow(plan: Plan, as_json: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress, status, cause = Progress(), 0, None
    with progress.shown() as report:
        session = Session(plan, report)
        try:
            run_blocking(session.run())
        except KeyboardInterrupt:
            if session.reading is None:
                raise
            status = INTERRUPTED
        except RunFailed as error:
            status, cause = FAILED, error.cause
    assert session.reading is not None
    print_result(replace(session.reading, abandoned=True), as_json, already_said=progress.said)
    if cause:
        say(err, f"Error: {cause}", "red")
    if status:
        first = "mend the cause and " if cause else ""
        say(err, f"To resume, {first}run the command again with --name {plan.name}")
        raise typer.Exit(status)
