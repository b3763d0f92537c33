"""Turns a command's errors into a message and an exit status."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from evofleet.cli.terminal import err, say
from evofleet.pipelines.errors import BadInput, EvofleetError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class Commands(TyperGroup):
    """A command group that also prints one JSON object for a usage error, with `--json`."""

    def invoke(self, ctx: Any) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if as_json:
                print_json({"status": "failed", "error": error.format_message()})
            raise


@contextmanager
def exits(as_json: bool = False) -> Iterator[None]:
    """Turn an expected error or an interrupt into a message and an exit status."""
    try:
        yield
    except EvofleetError as error:
        say(err, f"Error: {error}", "red")
        if as_json:
            print_json({"status": "failed", "error": str(error)})
        raise typer.Exit(BAD_INPUT if isinstance(error, BadInput) else FAILED) from error
    except KeyboardInterrupt as error:
        if as_json:
            print_json({"status": "interrupted", "error": None})
        raise typer.Exit(INTERRUPTED) from error


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, allow_nan=False))
