"""Describes the public surface, one promise to a line, and adds new lines to `surface.txt`.

The lines name no internal module or class. They are small, so that a new parameter, flag or value
adds a line and changes none.
"""

import ast
import asyncio
import dataclasses
import inspect
import json
import logging
import os
import re
import socket
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Literal, get_args, get_origin, is_typeddict
from unittest import mock

import typer
from aiohttp import web
from celery import Celery
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

import evofleet
from evofleet.cli.app import app
from evofleet.cli.exit import exits
from evofleet.client.doctor import Check
from evofleet.client.dry_run import DryRun
from evofleet.dashboard.server import _Api, _app
from evofleet.infra.observability.http import serve as serve_probes
from evofleet.infra.observability.logs import _Json
from evofleet.infra.observability.prometheus import exposition
from evofleet.pipelines.queue_names import QUEUES, STEP_QUEUES
from evofleet.pipelines.reporting.schemas.fleet import CacheState, ModelLimits, Overview, Roster
from evofleet.testing.__main__ import serve as serve_world
from tests.compatibility.schemas import fields_of

SNAPSHOT = Path(__file__).with_name("surface.txt")
APPEND = f"python -m {__spec__.name}"
MODULES = (
    "evofleet",
    "evofleet.events",
    "evofleet.testing",
    "evofleet.dspy",
    "evofleet.mlflow",
    "evofleet.compat.gepa",
    "evofleet.compat.gepa.optimize_anything",
    "evofleet.compat.turbo_gepa",
)
# What these commands print with --json has no public class.
PRINTED = {
    "queues": Overview,
    "workers": Roster,
    "limit": ModelLimits,
    "cache": CacheState,
    "dry-run": DryRun,
    "doctor.checks[]": Check,
}
PROTOCOLS = ("__call__", "__enter__", "__exit__", "__iter__", "__getitem__", "__len__")


def surface() -> set[str]:
    """Returns the lines that describe the code as it is now."""
    parts = (python, json_fields, commands, run_file, endings, environment, celery, metrics, routes)
    return {line for part in parts for line in part()}


def held(snapshot: Path = SNAPSHOT) -> set[str]:
    return set(snapshot.read_text().splitlines())


def append(lines: set[str], snapshot: Path = SNAPSHOT) -> None:
    """Adds lines to the snapshot. It never removes one."""
    snapshot.write_text("".join(f"{line}\n" for line in sorted(held(snapshot) | lines)))


def public_names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def is_ours(value):
    return str(getattr(value, "__module__", "")).partition(".")[0] == "evofleet"


def python():
    classes = {name: value for name, value in public_names() if inspect.isclass(value)}
    for name, value in public_names():
        yield f"python {name}"
        if is_typeddict(value):
            yield from keys(name, value)
        elif inspect.isclass(value) and is_ours(value):
            yield from members(name, value)
            builtin = {b.__name__: b for b in value.__mro__[:-1] if b.__module__ == "builtins"}
            for title, base in (classes | builtin).items():
                if base in value.__mro__[1:]:
                    yield f"python {name} is a {title}"
        elif inspect.isfunction(value):
            yield from signature(name, value)
        elif isinstance(value, dict):
            yield from (f"python {name}[{key}]" for key in value)


def keys(name, typed_dict):
    yield f"python {name} requires ({', '.join(sorted(typed_dict.__required_keys__))})"
    for key, annotation in typed_dict.__annotations__.items():
        yield f"python {name}[{key}]"
        yield from (f"python {name}[{key}] takes {value!r}" for value in literals(annotation))


def literals(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [value for part in get_args(annotation) for value in literals(part)]


def members(name, cls):
    """Yields what a class of ours declares, without what a library's base class gives it."""
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        found |= dict.fromkeys([*inspect.get_annotations(base), *assigned_by(base)]) | vars(base)
    for member, value in found.items():
        if member == "model_config" or (member.startswith("_") and member not in PROTOCOLS):
            continue
        if member in ("FIELDS", "HARMLESS"):  # the keywords that a compat configuration takes
            yield from configuration(name, value)
            continue
        yield f"python {name}.{member}"
        if inspect.isroutine(value):
            yield from signature(f"{name}.{member}", getattr(cls, member))
    # Users read records and make none, so a record may gain a required field.
    if not issubclass(cls, BaseModel) and (is_ours(cls.__init__) or "__new__" in found):
        yield from signature(name, cls)


def assigned_by(cls):
    """Returns the attributes that a handwritten `__init__` sets."""
    if "__init__" not in vars(cls) or dataclasses.is_dataclass(cls) or not is_ours(cls.__init__):
        return []
    nodes = ast.walk(ast.parse(f"if True:\n{inspect.getsource(cls.__init__)}"))
    stores = (n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
    return [node.attr for node in stores if getattr(node.value, "id", None) == "self"]


def configuration(name, keywords):
    for keyword in keywords:
        default = f" = {shown(keywords[keyword])}" if isinstance(keywords, dict) else ""
        yield f"python {name}({keyword}) keyword{default}"


def signature(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = []
    for place, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"python {name}({'*' if parameter.kind is parameter.VAR_POSITIONAL else '**'})"
            for unpacked in filter(is_typeddict, get_args(parameter.annotation)):
                if unpacked is evofleet.Options:
                    yield f"python {name}(**) takes evofleet.Options"
                else:
                    yield from keys(f"{name}(**)", unpacked)
            continue
        line = f"python {name}({parameter.name})"
        yield from (f"{line} takes {value!r}" for value in literals(parameter.annotation))
        line += f" {parameter.kind.description}"
        line += "" if parameter.kind is parameter.KEYWORD_ONLY else f" {place}"
        if parameter.default is parameter.empty:
            required.append(parameter.name)
            yield line
        else:
            yield f"{line} = {shown(parameter.default)}"
    # One line, so that a new required parameter counts as a change.
    yield f"python {name} requires ({', '.join(sorted(required))})"
    if inspect.iscoroutinefunction(function):
        yield f"python {name} is async"


def shown(default):
    """Returns a default's text, unless that would name a class or an address."""
    plain = isinstance(default, str | int | float | tuple | list | dict | None)
    return repr(default) if plain else repr(str(default)) if isinstance(default, Path) else "..."


def json_fields():
    records = {
        name.rpartition(".")[2]: value
        for name, value in public_names()
        if inspect.isclass(value) and issubclass(value, BaseModel)
    }
    for name, record in (records | PRINTED).items():
        yield from (f"json {line}" for line in fields_of(name, record, records))
    logged = json.loads(_Json().format(logging.makeLogRecord({})))
    yield from (f"json log.{field}" for field in logged)


def commands():
    world = typer.Typer(add_completion=False)
    world.command()(serve_world)
    yield from command("evofleet", typer.main.get_command(app))
    yield from command("python -m evofleet.testing", typer.main.get_command(world))


def command(name, found):
    """Yields a command's parameters from its parser, which also has those that its help hides."""
    yield f"command {name}"
    arguments = [p for p in found.params if p.param_type_name == "argument"]
    required = []
    for parameter in found.params:
        if parameter in arguments:
            names, form = [f"argument {arguments.index(parameter)}"], "value"
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
            form = "switch" if parameter.is_flag else "value"
        several = parameter.multiple or parameter.nargs != 1
        first = f"command {name} {names[0]}"
        yield f"{first}: {form}"  # what may be repeated may be given once
        yield from [f"{first}: {form}, repeated"] * several
        yield from (f"{first} is also {other}" for other in parameter.opts[1:])
        yield from (f"{first} is undone by {other}" for other in parameter.secondary_opts)
        choices = literals(parameter.type_descriptor.annotation)
        yield from (f"{first} takes {choice}" for choice in choices)
        if parameter.default is not None and parameter.default is not False:
            yield f"{first} = {shown(parameter.default)}"
        if parameter.envvar:
            yield f"{first} reads {parameter.envvar}"
        if parameter.required:
            required.append(names[0])
    yield f"command {name} requires ({', '.join(sorted(required))})"
    for child, below in getattr(found, "commands", {}).items():
        yield from command(f"{name} {child}", below)


def invoke(parser, *arguments):
    """Runs a command in this process, and returns its exit code and its standard output."""
    with (
        redirect_stdout(StringIO()) as printed,
        redirect_stderr(StringIO()),
        mock.patch.object(sys, "path", list(sys.path)),
    ):
        try:
            parser.main(list(arguments), prog_name="evofleet")
        except SystemExit as ended:
            return ended.code, printed.getvalue()
    raise AssertionError("the command did not exit")


def run_file():
    """Yields the keys that a run file takes. A last, unknown key keeps any run from starting."""
    parser = typer.main.get_command(app)
    flags = (p.opts[0].lstrip("-").replace("-", "_") for p in parser.commands["optimize"].params)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.toml")

        def takes(key):
            path.write_text(f'{key} = "1"\nunknown_key = 1\n')
            _, printed = invoke(parser, "optimize", str(path), "--json")
            return f": {key}: no such option" not in json.loads(printed)["error"]

        assert not takes("misspelt"), "the message for an unknown key has changed"
        candidates = {*evofleet.Options.__annotations__, *flags, "task-model"}
        return [f"run-file {key}" for key in candidates if takes(key)]


def endings():
    """Yields the exit code and the JSON of each way in which a command can end."""
    raising = typer.Typer()
    errors = {
        "an interrupt": KeyboardInterrupt(),
        "BadInput": evofleet.BadInput("wrong"),
        "RunFailed": evofleet.RunFailed("run", "cause"),
        "StackError": evofleet.StackError("down"),
    }

    @raising.command()
    def end(cause: str):
        with exits(True):
            raise errors[cause]

    parser = typer.main.get_command(app)
    ended = {cause: invoke(typer.main.get_command(raising), cause) for cause in errors}
    ended["an unknown flag"] = invoke(parser, "status", "--json", "--misspelt")
    yield f"exit on success: {invoke(parser, '--version')[0]}"
    for cause, (code, printed) in ended.items():
        yield f"exit on {cause}: {code}"
        yield f"exit on {cause} has the status {json.loads(printed)['status']}"
        yield from (f"exit on {cause} prints {field}" for field in json.loads(printed))


def installed():
    host = Celery("host", broker="memory://", set_as_current=False)
    evofleet.install(host, redis="unix:///never/opened")
    return host


def environment():
    """Yields the variables that the source spells out, and those that `install` reads."""
    with mock.patch.object(os.environ, "get", wraps=os.environ.get) as get:
        installed()
    texts = [call.args[0] for call in get.call_args_list]
    for folder, _, files in os.walk(Path(evofleet.__file__).parent, followlinks=True):
        for file in (file for file in files if file.endswith(".py")):
            nodes = ast.walk(ast.parse(Path(folder, file).read_bytes()))
            texts += [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
    variable = re.compile(r"(EVOFLEET|OPENAI)(_[A-Z0-9]+)+")
    return [f"environment {text}" for text in texts if variable.fullmatch(text)]


def celery():
    for name, task in installed().tasks.items():
        if name.startswith("evofleet"):
            yield f"celery task {name}"
            for line in signature(name, task.run):
                yield line.replace("python", "celery task", 1)
    yield from (f"celery queue {name}" for name in QUEUES)
    yield from (f"celery queue {queue} takes {step}" for step, queue in STEP_QUEUES.items())


def metrics():
    text = exposition(example_of(Overview), []).decode()
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            yield f"metric {sample.name}{{{','.join(sorted(sample.labels))}}}: {family.type}"


def example_of(annotation):
    """Returns a value of this type with nothing empty in it, so that every metric has a sample."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return "running" if "running" in parts else parts[0]
    if origin in (list, tuple):
        return origin([example_of(parts[0])])
    if origin is dict:
        return {example_of(parts[0]): example_of(parts[1])}
    if parts:
        return example_of(parts[0])
    if issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return annotation(**{name: example_of(field.annotation) for name, field in fields.items()})
    return annotation(1)


def routes():
    async def probes():
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            mock.patch.object(web, "SockSite", return_value=mock.AsyncMock()) as site,
        ):
            await serve_probes(listener, None, bool)
        return site.call_args.args[0].app

    served = {"probe": asyncio.run(probes()), "dashboard": _app(_Api(None, None), None)}
    for name, application in served.items():
        for route in application.router.routes():
            if route.method != "HEAD":
                line = f"route {name} {route.method} {route.resource.canonical}"
                yield line
                pattern = getattr(route.resource.get_info().get("pattern"), "pattern", "")
                for choices in re.findall(r">([a-z|]+)\)", pattern):
                    yield from (f"{line} takes {choice}" for choice in choices.split("|"))


if __name__ == "__main__":
    print(*sorted((now := surface()) - held()), sep="\n")
    append(now)
