"""A command that writes a simulated world's data to a folder and serves its models until Ctrl-C."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from evofleet.testing import SETTINGS, Provider, World


def serve(
    data: Annotated[Path, typer.Argument(help="A folder for seed.txt and the JSONL files.")],
    world: Annotated[str, typer.Option(help=f"One of {', '.join(SETTINGS)}.")] = "quick",
    seed: int = 0,
    port: int = 0,
    faults: Annotated[float, typer.Option(help="The share of 429 and 5xx replies.")] = 0,
) -> None:
    """Serve openai/task and openai/reflection on loopback, and print the URL."""
    if world not in SETTINGS:
        raise typer.BadParameter(f"must be one of {', '.join(SETTINGS)}", param_hint="--world")
    served = World(SETTINGS[world], seed)
    served.write(data)
    with Provider(served, faults=faults, port=port) as provider, suppress(KeyboardInterrupt):
        typer.echo(provider.url)
        signal.pause()


if __name__ == "__main__":
    typer.run(serve)
