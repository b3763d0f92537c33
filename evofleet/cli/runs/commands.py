"""Declares the commands that start, read and steer runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evofleet.cli.exit import exits
from evofleet.cli.options.flags import MORE_OPTIONS, with_flags
from evofleet.cli.options.shared import Json, Mlflow, Redis, Run, RunFile
from evofleet.pipelines.config.option import Topic

app = typer.Typer()
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Score three rows, and estimate calls, cost and time.")
]


@app.command(rich_help_panel="Start a run", epilog=MORE_OPTIONS)
@with_flags(short_help=True)
def optimize(
    run_file: RunFile = None,
    dry_run: DryRun = False,
    mlflow: Mlflow = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Improve a prompt, or any text that can be scored.

    For example:
    evofleet optimize --prompt "Route the ticket." --train tickets.csv \\
      --task-model openai/gpt-6-luna --reflection-model openai/gpt-6.2-sol \\
      --max-cost 5
    """
    with exits(as_json):
        from evofleet.cli.runs import checks, start

        if dry_run:
            checks.try_run(run_file, given, as_json)
        else:
            start.optimize(run_file, given, as_json, mlflow)


@app.command(rich_help_panel="Start a run", epilog=MORE_OPTIONS)
@with_flags(short_help=True)
def submit(
    run_file: RunFile = None, dry_run: DryRun = False, as_json: Json = False, **given: Any
) -> None:
    """Hand a run to a fleet, print its name, and return.

    The fleet is at --redis URL, or EVOFLEET_REDIS_URL. For example:
    evofleet submit run.toml --redis redis://localhost:6379 --name tickets
    """
    with exits(as_json):
        from evofleet.cli.runs import checks, start

        (checks.try_run if dry_run else start.submit)(run_file, given, as_json)


@app.command(rich_help_panel="Start a run")
def init(path: Annotated[Path, typer.Argument(metavar="[RUN.toml]")] = Path("run.toml")) -> None:
    """Write a commented run file."""
    with exits():
        from evofleet.cli.runs import checks

        checks.init(path)


@app.command(rich_help_panel="Start a run")
@with_flags(lambda flag: flag.topic == Topic.MODELS)
def doctor(
    run_file: RunFile = None, redis: Redis = None, as_json: Json = False, **given: Any
) -> None:
    """Check Redis, the processes and the environment, and make one cheap call to each model."""
    with exits(as_json):
        from evofleet.cli.runs import checks

        checks.doctor(run_file, given | {"redis": redis}, as_json)


@app.command(rich_help_panel="Start a run")
def demo(as_json: Json = False) -> None:
    """Run a whole optimization offline, against simulated models."""
    with exits(as_json):
        from evofleet.cli.runs import demo

        demo.demo(as_json)


@app.command(rich_help_panel="Read a run")
def runs(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many runs to list.")] = 20,
    redis: Redis = None,
    as_json: Json = False,
) -> None:
    """List the newest runs."""
    with exits(as_json):
        from evofleet.cli.runs import read

        read.runs(redis, limit, as_json)


@app.command(rich_help_panel="Read a run")
def status(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Show where a run stands."""
    with exits(as_json):
        from evofleet.cli.runs import read

        read.status(redis, run, as_json)


@app.command(rich_help_panel="Read a run")
def watch(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Follow a run to its end, and show its result. Ctrl-C leaves it running."""
    with exits(as_json):
        from evofleet.cli.runs import read

        read.watch(redis, run, as_json)


@app.command(rich_help_panel="Read a run")
def result(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Show a run's best prompt, its scores and its gain."""
    with exits(as_json):
        from evofleet.cli.runs import read

        read.result(redis, run, as_json)


@app.command(rich_help_panel="Read a run")
def events(
    run: Run,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep printing until the run has ended.")
    ] = False,
    after: Annotated[str | None, typer.Option(metavar="ID", help="Only later events.")] = None,
    mlflow: Mlflow = None,
    redis: Redis = None,
) -> None:
    """Print what happened in a run, as JSON lines."""
    with exits():
        from evofleet.cli.runs import read

        read.events(redis, run, follow, after, mlflow)


@app.command(rich_help_panel="Steer a run")
def pause(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Start no more calls until it is resumed."""
    with exits(as_json):
        from evofleet.cli.runs import steer

        steer.tell(steer.Run(run, redis=redis).pause(), as_json)


@app.command(rich_help_panel="Steer a run")
@with_flags(lambda flag: flag.topic == Topic.LIMITS, show_defaults=False)
def resume(run: Run, redis: Redis = None, as_json: Json = False, **given: Any) -> None:
    """Go on with a run, also with other limits. A limit of 0 is removed."""
    with exits(as_json):
        from evofleet.cli.runs import steer

        steer.resume(redis, run, given, as_json)


@app.command(rich_help_panel="Steer a run")
def cancel(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """End a run. Its best prompt so far is kept."""
    with exits(as_json):
        from evofleet.cli.runs import steer

        steer.tell(steer.Run(run, redis=redis).cancel(), as_json)


@app.command(rich_help_panel="Steer a run")
def retry(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Send a run's dead-lettered jobs again."""
    with exits(as_json):
        from evofleet.cli.runs import steer

        steer.retry(redis, run, as_json)


@app.command(rich_help_panel="Steer a run")
def delete(run: Run, redis: Redis = None, as_json: Json = False) -> None:
    """Remove a run that is not running, with its data and results."""
    with exits(as_json):
        from evofleet.cli.runs import steer

        steer.delete(redis, run, as_json)
