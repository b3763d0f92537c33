"""Checking the user's evaluator, which is a function, a command, an adapter or a DSPy program."""

import inspect
import shlex
import shutil
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import cloudpickle

from evofleet.client.build.code import Code
from evofleet.client.options.settings import Settings
from evofleet.infra.redaction import redact
from evofleet.infra.user_code import instance_of
from evofleet.pipelines.config.spec import Model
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
    also, named = takes[-1] if settings.train is None else None, [state]
    if kind == "evaluator":
        named += ["lm"] if _gets_lm(settings, code) else []
    name = code.add_function(kind, given, *takes[0], also=also, named=named)
    function: Any = code.objects.get(name)
    # Where only the workers have it, they find out whether it takes them.
    wants = function is None or state in inspect.signature(function).parameters
    return {"kind": kind, "name": name, "wants_states": wants}


def _gets_lm(settings: Settings, code: Code) -> bool:
    """Return whether the evaluator is handed the task model. Refuse one without the other."""
    given, has_model = settings.evaluator, settings.task_model is not None
    try:
        function: Any = code.load(given) if isinstance(given, str) else given
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # it is only on the workers, or `add_function` refuses it
        return has_model
    if has_model and "lm" not in parameters:
        raise BadOption("task_model", "has no use beside an evaluator with no parameter lm")
    beyond_the_row = list(parameters.values())[1 if settings.train is None else 2 :]
    if not has_model and any(p.name == "lm" and p.default is p.empty for p in beyond_the_row):
        raise BadOption("task_model", "is required, as the evaluator takes a parameter lm")
    return has_model


def dspy_model(settings: Settings, code: Code) -> tuple[Model | None, list[str]]:
    """Hand the workers what was given to `dspy.configure`, and return any warnings.

    Where DSPy's calls are metered, also return the model whose limits and price they have.
    """
    dspy, warnings = sys.modules.get("dspy"), list[str]()
    in_python = settings.evaluators and not settings.command
    configured = {name: dspy.settings.get(name) for name in ("lm", "adapter", "rm")} if dspy else {}
    is_configured = bool(in_python and configured.get("lm")) and not code.on_fleet
    if settings.program is None and is_configured:
        try:
            cloudpickle.dumps(configured)
        except Exception as error:  # noqa: BLE001  (it may not be meant for the evaluator at all)
            return None, [f"What dspy.configure was given does not reach the evaluator: {error}"]
    if settings.program is not None or is_configured:
        code.attach(DSPY_SETTINGS, settings.evaluators[0], {} if code.on_fleet else configured)
    if settings.program is None and not (is_configured and settings.evaluator):
        if is_configured or (dspy and in_python and settings.max_cost):
            warnings.append(
                f"Any DSPy calls of {settings.evaluators[0]} bypass the cache and max_cost."
            )
        return None, warnings
    price = None if settings.task_model else settings.task_price
    return Model(name="dspy", price=price, timeout=settings.timeout, retries=settings.retries), []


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
    """Check a DSPy program's metric and model, and name the metric."""
    import dspy

    if settings.metric is None:
        raise BadOption("metric", "is required with a program: a function of (gold, prediction)")
    program = _instance("program", settings.program, code, "named_predictors")
    if not all(predictor.lm for predictor in program.predictors()):
        if code.on_fleet:
            raise BadOption("program", "on a fleet it needs its own model: call its set_lm")
        if dspy.settings.lm is None:
            raise BadOption("program", "has no model: call dspy.configure(lm=...), or its set_lm")
    name = code.add("metric", settings.metric)
    if not callable(code.objects[name]):
        raise BadOption("metric", f"{name} is not a function")
    return name
