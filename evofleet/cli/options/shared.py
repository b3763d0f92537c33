"""Declares the parameters that several commands take, and that are not run options."""

from pathlib import Path
from typing import Annotated

import typer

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
