"""Declares the commands that run, inspect and configure a fleet."""

from typing import Annotated, Literal

import typer

from evofleet.cli.exit import exits
from evofleet.cli.options.shared import Fleet, Json, Redis

app = typer.Typer()

Watch = Annotated[bool, typer.Option("--watch", help="Refresh each second, until Ctrl-C.")]
Listen = Annotated[
    str | None,
    typer.Option(
        envvar="EVOFLEET_LISTEN",
        metavar="[HOST:]PORT",
        help="Serve /healthz, /readyz and /metrics.",
    ),
]
LogFormat = Annotated[
    Literal["text", "json"], typer.Option(envvar="EVOFLEET_LOG_FORMAT", case_sensitive=False)
]
LogLevel = Annotated[
    Literal["debug", "info", "warning"],
    typer.Option(envvar="EVOFLEET_LOG_LEVEL", case_sensitive=False),
]


def _ceiling(text: str) -> typer.models.OptionInfo:
    return typer.Option(min=0, max=10**12, metavar="N", help=f"{text} 0 removes the limit.")  # type: ignore[no-any-return]


@app.command(rich_help_panel="Fleet")
def worker(
    redis: Fleet,
    role: Annotated[
        Literal["mutate", "evaluate"] | None,
        typer.Option(envvar="EVOFLEET_ROLE", help="Take only this kind of paid work."),
    ] = None,
    slots: Annotated[
        int,
        typer.Option(
            envvar="EVOFLEET_SLOTS", min=1, max=10_000, help="Tasks at once in each process."
        ),
    ] = 256,
    processes: Annotated[
        int,
        typer.Option(
            envvar="EVOFLEET_PROCESSES", min=1, max=1024, help="Use at most one for each core."
        ),
    ] = 1,
    allow_module: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Runs may import from it. Repeatable."),
    ] = None,
    allow_endpoint: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST[:PORT]", help="Runs may call it. Repeatable."),
    ] = None,
    allow_command: Annotated[
        list[str] | None,
        typer.Option(metavar="LINE", help="Runs may use exactly this evaluator. Repeatable."),
    ] = None,
    listen: Listen = None,
    log_format: LogFormat = "text",
    log_level: LogLevel = "info",
) -> None:
    """Run a Celery worker for a fleet. SIGTERM drains it."""
    with exits():
        from evofleet.cli.fleet import services

        services.start_logging(log_level, log_format)
        allowlist = services.FleetAllowlist.of(allow_module, allow_endpoint, allow_command)
        services.worker(redis, allowlist, role, slots, processes, listen)


@app.command(rich_help_panel="Fleet")
def scheduler(
    redis: Redis = None,
    app: Annotated[
        str | None,
        typer.Option("--app", "-A", metavar="APP", help="A Celery app that installed evofleet."),
    ] = None,
    listen: Listen = None,
    log_format: LogFormat = "text",
    log_level: LogLevel = "info",
) -> None:
    """Run the scheduler service for a fleet."""
    with exits():
        from evofleet.cli.fleet import services

        services.start_logging(log_level, log_format)
        services.scheduler(redis, app, listen)


@app.command(rich_help_panel="Fleet")
def queues(redis: Redis = None, as_json: Json = False, watch: Watch = False) -> None:
    """Show the queues, the work in flight, dead-lettered jobs, the limiter and the cache."""
    with exits(as_json):
        from evofleet.cli.fleet import inspection

        inspection.queues(redis, as_json, watch)


@app.command(rich_help_panel="Fleet")
def workers(redis: Redis = None, as_json: Json = False, watch: Watch = False) -> None:
    """Show the workers and schedulers, by their heartbeats."""
    with exits(as_json):
        from evofleet.cli.fleet import inspection

        inspection.workers(redis, as_json, watch)


@app.command(rich_help_panel="Fleet")
def limit(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="As provider/model.")
    ] = None,
    api_base: Annotated[
        str | None, typer.Option(metavar="URL", help="Only at this endpoint.")
    ] = None,
    calls: Annotated[int | None, _ceiling("Open calls at once.")] = None,
    rpm: Annotated[int | None, _ceiling("Requests a minute.")] = None,
    tpm: Annotated[int | None, _ceiling("Tokens a minute.")] = None,
    redis: Redis = None,
    as_json: Json = False,
) -> None:
    """Show or set the fleet's limits on a model."""
    with exits(as_json):
        from evofleet.cli.fleet import inspection

        inspection.limit(redis, model, api_base, {"calls": calls, "rpm": rpm, "tpm": tpm}, as_json)


@app.command(rich_help_panel="Fleet")
def cache(
    max_mb: Annotated[
        float | None, typer.Option(metavar="MB", help="The most that the cache may hold.")
    ] = None,
    max_days: Annotated[
        float | None, typer.Option(metavar="DAYS", help="How long a reply is kept.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove every reply now.")] = False,
    redis: Redis = None,
    as_json: Json = False,
) -> None:
    """Show the cache of replies, or set how much of it is kept."""
    with exits(as_json):
        from evofleet.cli.fleet import inspection

        inspection.cache(redis, {"max_mb": max_mb, "max_days": max_days}, clear, as_json)
