"""How a command ends: what it prints of a run or an error, and its exit status."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from evofleet.cli.flags import flag_of
from evofleet.cli.terminal import err, say
from evofleet.pipelines.errors import BadInput, BadOption, EvofleetError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class Commands(TyperGroup):
    """With --json, a misspelt flag ends in one object too."""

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
    """Turns errors that we expect into a message and a status."""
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


@contextmanager
def naming_flags(where: Callable[[str], str] = flag_of) -> Iterator[None]:
    """Has an error name its option as the user wrote it."""
    try:
        yield
    except BadOption as error:
        raise BadInput(f"{where(error.option)}: {error.problem}") from error


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, allow_nan=False))
