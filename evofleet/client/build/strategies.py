"""Chooses a run's strategies: built-in ones, and the user's by object, path or entry point."""

import inspect
from importlib.metadata import entry_points

from evofleet.client.build.code import Code
from evofleet.client.build.evaluators import proposes_itself
from evofleet.client.data.dataset import Dataset, expects_calls
from evofleet.client.options.settings import USUAL_STRATEGIES, Settings
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.scoring.llm_judge import TEMPLATES
from evofleet.pipelines.strategies import ADAPTER, BUILTINS, JUDGED, NAMED, traits_of

_ENTRY_POINTS = "evofleet.strategies"
_RULES = ("format", "clarity")  # on by default only where rule_share asks for rules
_SWITCHES = {"merge": "merge_every", "compression": "compress_every", "temperature": "temperature"}


def choose_strategies(
    settings: Settings, data: Dataset, code: Code
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the names of the run's strategies, and where to load each of the user's own."""
    lacks, names, plugins = _lacks(settings, data), list[str](), dict[str, str]()
    for given in settings.strategies:
        if isinstance(given, str) and (name := given.lower()) in NAMED:
            if lacks[name]:
                raise BadOption("strategies", f"{name} needs {lacks[name]}")
        else:
            name, source = _plugin(given, code)
            if name in (*BUILTINS, ADAPTER, "seed") or plugins.setdefault(name, source) != source:
                raise BadOption("strategies", f"two strategies have the name {name!r}")
        names.append(name)
    if not names and proposes_itself(settings, code):
        return (ADAPTER,), {}
    if not names and settings.evaluators and not settings.reflection_model:
        raise BadOption("reflection_model", "is required with an evaluator")
    if not names:
        usual = USUAL_STRATEGIES + (_RULES if settings.rule_share else ())
        names = [name for name in usual if not lacks[name]]
    if not names:
        raise BadOption("reflection_model", "is required where no few-shot examples can be tried")
    _check_use(settings, names)
    return tuple(dict.fromkeys(names)), plugins


def judge_name(settings: Settings, code: Code) -> str | None:
    """Return the name of the LLM judge's template or function, if the run has one."""
    judge = settings.judge
    if isinstance(judge, str) and ":" not in judge:
        if judge.lower() not in TEMPLATES:
            raise BadOption("judge", f"must be {', '.join(TEMPLATES)} or module:function")
        return judge.lower()
    return None if judge is None else code.add_function("judge", judge, "output", "row")


def _lacks(settings: Settings, data: Dataset) -> dict[str, str | None]:
    """Return, for each built-in strategy, what it needs that the run does not have."""
    has = {
        "a reflection model": settings.reflection_model,
        "a task model that gets one text": settings.task_model
        and not (settings.evaluators or settings.optimize_tools),
        "answers in train": any(row.answer for row in data.splits["train"]),
        "the option judge": settings.judge,
        "inputs that are plain text": not any(row.chat for row in data.splits["train"]),
        "answers that need no tool": not (settings.tool_functions or expects_calls(data, settings)),
    }
    reflection, task, answers, judge, plain, spoken = has
    needs = {
        "reflection": [reflection],
        JUDGED: [reflection, judge],
        "induction": [reflection, task, answers],
        "thinking": [reflection, task],
        "examples": [task, answers, plain, spoken],
        "format": [task, answers, spoken],
        "clarity": [task],
    }
    return {name: " and ".join(n for n in needs[name] if not has[n]) or None for name in NAMED}


def _plugin(given: object, code: Code) -> tuple[str, str]:
    """Load a user's strategy, and return its name in the run and the name that loads it."""
    name = None
    if isinstance(given, str) and ":" not in given:
        if switch := _SWITCHES.get(given.lower()):
            raise BadOption("strategies", f"{given} is turned on by the option {switch}")
        installed = {point.name: point.value for point in entry_points(group=_ENTRY_POINTS)}
        if given not in installed:
            known = ", ".join([*NAMED, *installed])
            raise BadOption("strategies", f"must be {known} or module:name, not {given!r}")
        name, given = given, installed[given]
    source = code.add("strategies", given)
    loaded = code.objects[source]
    if not callable(getattr(loaded, "propose", None)):
        raise BadOption("strategies", f"{source} has no method propose(brief, ask)")
    if isinstance(loaded, type):
        try:
            inspect.signature(loaded).bind()
        except TypeError as error:
            raise BadOption("strategies", f"{source} takes arguments; give an instance") from error
    return name or str(getattr(loaded, "name", source.rpartition(":")[2])), source


def _check_use(settings: Settings, names: list[str]) -> None:
    """Refuse an option that none of the chosen strategies would use."""
    calls = [traits_of(name).calls_model for name in names]
    others = (
        settings.merge_every or settings.compress_every or settings.rubric or not settings.prompt
    )
    if settings.reflection_model and not (any(calls) or others):
        raise BadOption("reflection_model", "none of the chosen strategies would use it")
    if settings.judge and JUDGED not in names:
        problem = f"only the strategy {JUDGED} reads its diagnoses"
        raise BadOption(
            "judge", problem if settings.reflection_model else "needs a reflection model"
        )
    if settings.rule_share is not None and len(set(calls)) == 1:
        raise BadOption("rule_share", "needs a strategy that calls a model and one that does not")
