"""Adds the run options' flags to commands, and names an option in an error by its flag."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Annotated, Any, TypeVar

import typer

from evofleet.cli.options.flag import Flag
from evofleet.cli.options.flag_table import FLAGS
from evofleet.pipelines.errors import BadInput, BadOption

Command = TypeVar("Command", bound=Callable[..., Any])

MORE_OPTIONS = "These are the common options. --help-all shows them all, by topic."
_TYPES = {"switch": bool, "int": int, "float": float, "repeated": list[str], "pairs": list[str]}


def with_flags(
    wanted: Callable[[Flag], bool] = lambda _: True,
    *,
    short_help: bool = False,
    show_defaults: bool = True,
) -> Callable[[Command], Command]:
    """Have a command's `**given` take the wanted flags. One that the user leaves out is None.

    With `short_help`, `--help` shows only the common ones, and `--help-all` shows them all.
    A command that starts from a run's own settings turns `show_defaults` off.
    """

    def add(command: Command) -> Command:
        parameters = list(inspect.signature(command).parameters.values())[:-1]
        for name, flag in FLAGS.items():
            if wanted(flag):
                default = f" Default: {flag.default}." if show_defaults and flag.default else ""
                option = typer.Option(
                    flag.spelling,
                    metavar=flag.metavar,
                    help=flag.help + default,
                    show_default=False,
                    hidden=short_help and not flag.common,
                    rich_help_panel=flag.topic.value,
                )
                # A second task model is taken so that it can be warned of.
                form = "repeated" if name == "task_model" else flag.form
                parameters.append(_parameter(name, _TYPES.get(form, str), option))
        if short_help:
            option = typer.Option(
                "--help-all",
                help="Show every option, by topic, and exit.",
                is_eager=True,
                expose_value=False,
                callback=_show_all,
            )
            parameters.append(_parameter("help_all", bool, option))
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return add


def _parameter(name: str, kind: Any, option: object) -> inspect.Parameter:
    annotation = Annotated[kind | None, option]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=None, annotation=annotation)


def _show_all(context: typer.Context, asked: bool | None) -> None:
    if not asked:
        return
    command: Any = copy(context.command)
    command.epilog, command.params = None, [copy(each) for each in command.params]
    for parameter in command.params:
        parameter.hidden = False
    typer.echo(command.get_help(context))
    raise typer.Exit


def flag_of(option: str) -> str:
    return FLAGS[option].spelling if option in FLAGS else f"--{option.replace('_', '-')}"


@contextmanager
def naming_flags(where: Callable[[str], str] = flag_of) -> Iterator[None]:
    """Have an error name its option as the user wrote it."""
    try:
        yield
    except BadOption as error:
        raise BadInput(f"{where(error.option)}: {error.problem}") from error
