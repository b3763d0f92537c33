"""What several commands take."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from evofleet.cli.options import flags

Command = TypeVar("Command", bound=Callable[..., Any])

_REDIS = typer.Option(envvar="EVOFLEET_REDIS_URL", metavar="URL", help="A fleet's Redis.")
Redis = Annotated[str | None, _REDIS]
Fleet = Annotated[str, _REDIS]
Mlflow = Annotated[
    str | None,
    typer.Option(metavar="EXPERIMENT", help="Log to MLflow, at MLFLOW_TRACKING_URI."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
Run = Annotated[str, typer.Argument(metavar="RUN", help="The run's name.")]
RunFile = Annotated[
    Path | None, typer.Argument(metavar="[RUN.toml]", help="Options in a file. Flags win.")
]


def with_flags(*wanted: str) -> Callable[[Command], Command]:
    """Has a command's `**given` take these panels' and options' flags, or all."""

    def add(command: Command) -> Command:
        named = list(inspect.signature(command).parameters.values())[:-1]
        command.__signature__ = inspect.Signature([*named, *flags.parameters(*wanted)])  # type: ignore[attr-defined]
        return command

    return add
