"""Implements `dashboard`, `report`, `verify`, `export` and `import`."""

import io
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import typer
from rich.progress import Progress

from evofleet.cli.exit import FAILED, print_json
from evofleet.cli.listening import listener_at
from evofleet.cli.options.flags import naming_flags
from evofleet.cli.options.run_file import given_options
from evofleet.cli.report import views
from evofleet.cli.terminal import err, out, say, warn
from evofleet.client import export_run
from evofleet.client.blocking import run_blocking
from evofleet.client.data.files import read_text
from evofleet.client.options.settings import validated
from evofleet.client.report import report as report_of
from evofleet.client.saving import saving
from evofleet.client.verify import VerifyRequest, verification
from evofleet.pipelines.errors import BadInput, BadOption
from evofleet.pipelines.state.run_state import RunState
from evofleet.pipelines.text import trimmed


def dashboard(redis: str | None, listen: str, hosts: list[str]) -> None:
    from evofleet.dashboard.guard import Guard
    from evofleet.dashboard.server import serve

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener_at(listen) as listener:
        address, port, *_ = listener.getsockname()
        guard = Guard.of(address, hosts, os.environ.get("EVOFLEET_DASHBOARD_TOKEN"))
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        run_blocking(serve(redis, listener, guard, lambda: say(out, f"The dashboard is at {url}")))


def report(redis: str | None, run: str, html: Path | None, as_json: bool) -> None:
    if html:
        from evofleet.dashboard.report_page import report_with_page

        found, page = run_blocking(report_with_page(redis, run))
        with saving(html) as file:
            file.write(page.encode())
        say(err, f"Wrote {html}")
    else:
        found = run_blocking(report_of(redis, run))
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif not html:
        views.show_report(found)
    warn(found.result.warnings)


def verify(
    asked: dict[str, Any],
    files: dict[str, Path | None],
    flags: dict[str, Any],
    models: dict[str, Any],
    as_json: bool,
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    bar = Progress(
        console=err, transient=True, disable=not err.is_interactive, redirect_stdout=False
    )
    scoring = bar.add_task("Scoring", total=None)

    def advance(state: RunState) -> None:
        done = state.evaluations.successes + len(state.evaluations.failures)
        bar.update(
            scoring, completed=done, total=len(state.population.seeds) * state.spec.sizes.val
        )

    with given_options(None, flags) as options, bar:
        if asked["prompt"] and files["prompt"]:
            raise BadOption("prompt", "give either it or --prompt-file")
        texts = {name: _prompt_in(path) for name, path in files.items() if path}
        request = validated(VerifyRequest, asked | texts)
        verified = run_blocking(verification(request, options | models | {"prompt": None}, advance))
    if as_json:
        print_json(verified.model_dump(mode="json"))
    else:
        views.show_verification(verified)
    warn(verified.warnings)
    if not verified.passed:
        raise typer.Exit(FAILED)


def _prompt_in(path: Path) -> object:
    """Read a prompt file. A `.components.json` file holds components, as `export` writes them."""
    text = trimmed(read_text(path))
    if not path.name.lower().endswith(".components.json"):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: it is no JSON object of components ({error})") from error


def export(redis: str | None, run: str, what: export_run.What, path: Path | None) -> None:
    if path:
        with saving(path) as file:
            warn(run_blocking(export_run.export(redis, run, what, file)))
    elif not out.is_terminal:
        warn(run_blocking(export_run.export(redis, run, what, sys.stdout.buffer)))
    elif what == "run":
        raise BadInput("a whole run is no text for a terminal. Give --output")
    else:
        warn(run_blocking(export_run.export(redis, run, what, held := io.BytesIO())))
        say(out, held.getvalue().decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n"))


def import_(redis: str | None, file: Path, name: str | None) -> None:
    with naming_flags():
        say(out, run_blocking(export_run.import_run(redis, file, name)))
