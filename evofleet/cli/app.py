"""The commands."""

import inspect
import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from evofleet.cli import flags
from evofleet.cli.outcome import Commands, exits

app = typer.Typer(
    cls=Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)

_REDIS = typer.Option(envvar="EVOFLEET_REDIS_URL", metavar="URL", help="A fleet's Redis.")
Redis = Annotated[str | None, _REDIS]
Fleet = Annotated[str, _REDIS]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Run = Annotated[str, typer.Argument(metavar="RUN", help="The run's name.")]
RunFile = Annotated[
    Path | None, typer.Argument(metavar="[RUN.toml]", help="Options in a file. Flags win.")
]


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"evofleet {version('evofleet')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_version, help="Show it.")] = False,
) -> None:
    """Evolve a better prompt from examples, within a budget, with scores you can trust."""


def optimize(run_file: RunFile = None, as_json: Json = False, **given: Any) -> None:
    """Improve a prompt on a data set."""
    with exits(as_json):
        from evofleet.cli import optimize

        optimize.optimize(run_file, given, as_json)


_named = list(inspect.signature(optimize).parameters.values())[:-1]
optimize.__signature__ = inspect.Signature([*_named, *flags.parameters()])  # type: ignore[attr-defined]
app.command()(optimize)


@app.command()
def demo(as_json: Json = False) -> None:
    """Run a whole optimization offline, against simulated models."""
    with exits(as_json):
        from evofleet.cli import demo

        demo.demo(as_json)


@app.command()
def runs(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many.")] = 20,
    redis: Redis = None,
    as_json: Json = False,
) -> None:
    """List the newest runs."""
    with exits(as_json):
        from evofleet.cli import reports

        reports.runs(redis, limit, as_json)


@app.command()
def status(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Show where a run stands."""
    with exits(as_json):
        from evofleet.cli import reports

        reports.status(redis, run, as_json)


@app.command()
def result(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Show a run's best prompt, its scores and its gain."""
    with exits(as_json):
        from evofleet.cli import reports

        reports.result(redis, run, as_json)


@app.command(rich_help_panel="Fleet")
def worker(
    redis: Fleet,
    allow_module: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A module that runs may import from.")
    ] = None,
    allow_endpoint: Annotated[
        list[str] | None, typer.Option(metavar="HOST[:PORT]", help="An api_base that runs may set.")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, help="Tasks under way at once.")] = 256,
) -> None:
    """Run a Celery worker for a fleet."""
    with exits():
        from evofleet.cli import fleet

        fleet.worker(redis, tuple(allow_module or ()), tuple(allow_endpoint or ()), threads)


@app.command(rich_help_panel="Fleet")
def scheduler(redis: Fleet) -> None:
    """Run the scheduler service for a fleet."""
    with exits():
        from evofleet.cli import fleet

        fleet.scheduler(redis)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a paid result must reach any terminal
    app(prog_name="evofleet")
