"""Checking the user's evaluator, which is a function, a command, an adapter or a DSPy program."""

import inspect
import shlex
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from evofleet.client.build.code import Code
from evofleet.client.options.settings import Settings
from evofleet.infra.redaction import redact
from evofleet.infra.user_code import instance_of
from evofleet.pipelines.errors import BadOption
from evofleet.workers.user_code import dspy_bridge
from evofleet.workers.user_code.attachments import DSPY_SETTINGS

_LARGEST_SCRIPT = 2**20  # bytes; a larger file is the interpreter, or data


def evaluator_fields(settings: Settings, code: Code) -> dict[str, Any]:
    """Check the evaluator that the settings give, and return the fields of its `Scoring`."""
    (kind,) = settings.evaluators
    given = getattr(settings, kind)
    if kind == "command":
        return {"kind": kind, "name": _command(given, code), "command": given}
    if kind == "adapter":
        _instance(kind, given, code, "evaluate", "make_reflective_dataset")
        return {"kind": kind, "name": code.add(kind, given)}
    if kind == "program":
        return {"kind": kind, "name": _metric(settings, code), "program": code.add(kind, given)}
    state, takes = ("opt_states", [["pairs"]])
    if kind == "evaluator":
        state, takes = "opt_state", [["candidate", "example"], ["candidate"]]
    name = code.add_function(
        kind, given, *takes[0], also=takes[-1] if settings.train is None else None, named=state
    )
    function: Any = code.objects.get(name)
    # Where only the workers have it, they find out whether it takes them.
    wants = function is None or state in inspect.signature(function).parameters
    return {"kind": kind, "name": name, "wants_states": wants}


def program_seed(settings: Settings, code: Code) -> dict[str, str]:
    """Return a DSPy program's present instructions, which are its seed candidate."""
    program = _instance("program", settings.program, code, "named_predictors")
    if not (instructions := dspy_bridge.instructions_of(program)):
        raise BadOption("program", "has no predictor whose instructions could be improved")
    return instructions


def proposes_itself(settings: Settings, code: Code) -> bool:
    """Return whether there is an adapter with a `propose_new_texts`."""
    if settings.adapter is None:
        return False
    adapter = _instance("adapter", settings.adapter, code, "evaluate")
    return callable(getattr(adapter, "propose_new_texts", None))


def scripts_of(command: tuple[str, ...]) -> list[str]:
    """Return hashes of the files that a command names, so that an edit to one is noticed."""
    hashes = []
    for part in map(Path, command):
        with suppress(OSError, ValueError):  # most parts are no file
            if part.is_file() and part.stat().st_size <= _LARGEST_SCRIPT:
                hashes.append(sha256(part.read_bytes()).hexdigest())
    return hashes


def _command(command: tuple[str, ...], code: Code) -> str:
    """Check that a command can be stored and run, and return it as one line."""
    line = shlex.join(command)
    if redact(line) != line:
        raise BadOption("command", "holds a secret, and would be stored. Use the environment")
    if not (code.on_fleet or shutil.which(command[0])):
        raise BadOption("command", f"there is no program {command[0]!r}. No shell runs it")
    return line


def _instance(option: str, given: object, code: Code, *methods: str) -> Any:
    """Return the option's object, made from its factory if need be, and check its methods."""
    name = code.add(option, given)
    try:
        instance = instance_of(code.objects[name], methods[0])
    except Exception as error:  # it runs the user's code
        problem = f"{name} has no method {methods[0]}, and calling it raises {error!r}"
        raise BadOption(option, problem) from error
    for method in methods:
        if not callable(getattr(instance, method, None)):
            raise BadOption(option, f"{name} has no method {method}")
    return instance


def _metric(settings: Settings, code: Code) -> str:
    """Check a DSPy program's metric and model, attach DSPy's settings, and name the metric."""
    import dspy

    if settings.metric is None:
        raise BadOption("metric", "is required with a program: a function of (gold, prediction)")
    program = _instance("program", settings.program, code, "named_predictors")
    configured = {name: dspy.settings.get(name) for name in ("lm", "adapter", "rm")}
    if not all(predictor.lm for predictor in program.predictors()):
        if code.on_fleet:
            raise BadOption("program", "on a fleet it needs its own model: call its set_lm")
        if configured["lm"] is None:
            raise BadOption("program", "has no model: call dspy.configure(lm=...), or its set_lm")
    code.attach(DSPY_SETTINGS, "program", configured)
    name = code.add("metric", settings.metric)
    if not callable(code.objects[name]):
        raise BadOption("metric", f"{name} is not a function")
    return name
