"""Assembles the `evofleet` command."""

import io
import sys
from typing import Annotated

import typer

from evofleet.cli.exit import Commands
from evofleet.cli.fleet import commands as fleet
from evofleet.cli.report import commands as report
from evofleet.cli.runs import commands as runs

app = typer.Typer(
    cls=Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)
app.add_typer(runs.app)
app.add_typer(report.app)
app.add_typer(fleet.app)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"evofleet {version('evofleet')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Evolve a better prompt from examples, within a budget, with scores you can trust."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a paid result must reach any terminal
    app(prog_name="evofleet")
