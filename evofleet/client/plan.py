"""Everything about a run that can be settled, and found wrong, before a process starts."""

import os
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from evofleet.client.dataset import Dataset
from evofleet.client.model_options import with_reply_limit
from evofleet.client.rows import Columns
from evofleet.client.scoring import builtin_scoring, user_scorer, user_scoring
from evofleet.client.settings import Settings, read_settings
from evofleet.infra.user_code import UserFunction, fingerprint
from evofleet.pipelines.candidates import Candidate, Entry
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.examples import Example
from evofleet.pipelines.identity import Identity
from evofleet.pipelines.rungs import screen_rows
from evofleet.pipelines.spec import Limits, Rules, Search, Sizes, Spec
from evofleet.pipelines.strategies import STRATEGIES
from evofleet.pipelines.text import clip, well_formed
from evofleet.schedulers.sizing import default_evals, least_evals, size_rungs

_LONGEST_PROMPT = 10**6


@dataclass(frozen=True)
class Plan:
    name: str
    spec: Spec
    identity: Identity
    seeds: list[Entry]
    rows: list[Example]
    scorer: UserFunction | None
    notes: list[str]
    warnings: list[str]
    redis: str | None = field(repr=False)


def plan_run(options: Mapping[str, object]) -> Plan:
    settings = read_settings(options)
    _check_roles(settings)
    prompts, scorer = _prompts(settings), user_scorer(settings)
    has_model = settings.evaluator is None
    columns = Columns(settings.input_column, settings.answer_column, has_model, scorer is None)
    data = Dataset.read(settings, columns)
    notes = [*data.notes, *(data.unfilled(prompts) if has_model else ())]
    if scorer is None:
        scoring, picked = builtin_scoring(settings, data)
        notes += picked
    else:
        scoring = user_scoring(settings, scorer)
    search = settings.group(Search, strategies=_strategies(settings, data))
    if settings.reflection_model is None:
        notes.append("There is no reflection model, so only worked examples are tried.")
    train, val, test = map(len, data.splits.values())
    sizes = size_rungs(train, val, test, search)
    limits = _limits(settings, sizes, len(prompts))
    if limits.max_evals != settings.max_evals:
        notes.append(f"No budget was given, so max_evals is {limits.max_evals:,}.")
    spec = Spec(
        task_model=settings.model("task"),
        reflection_model=settings.model("reflection"),
        scoring=scoring,
        sizes=sizes,
        input_slot=data.input_slot if has_model else None,
        limits=limits,
        search=search,
        rules=_rules(settings, prompts),
    )
    seeds = [
        Entry(id=seed.id, candidate=seed, island=0, screen=screen_rows(0, sizes))
        for seed in map(Candidate.of, prompts)
    ]
    rows = data.examples()
    return Plan(
        name=settings.name or fresh_name("run"),
        spec=_with_ceilings(spec),
        identity=Identity.of(spec, seeds, rows, fingerprint(scorer) if scorer else ""),
        seeds=seeds,
        rows=rows,
        scorer=scorer,
        notes=notes,
        warnings=list(data.overlaps()),
        redis=settings.redis or os.environ.get("EVOFLEET_REDIS_URL") or None,
    )


def _with_ceilings(spec: Spec) -> Spec:
    """It comes after the run's identity is taken, so that a resume may add a cost limit."""
    if spec.limits.max_cost is None:
        return spec
    models = {
        "task_model": with_reply_limit(spec.task_model, "task"),
        "reflection_model": with_reply_limit(spec.reflection_model, "reflection"),
    }
    return spec.model_copy(update=models)


def fresh_name(stem: str) -> str:
    return f"{stem}-{time.strftime('%m%d-%H%M')}-{secrets.token_hex(3)}"


def _check_roles(settings: Settings) -> None:
    if settings.evaluator is None:
        if settings.task_model is None:
            raise BadOption("task_model", "is required, unless an evaluator scores the text")
        return
    for option in ("task_model", "metric"):
        if getattr(settings, option) is not None:
            raise BadOption(option, "has no use beside an evaluator, which does all the scoring")
    if settings.reflection_model is None:
        raise BadOption("reflection_model", "is required with an evaluator")


def _prompts(settings: Settings) -> list[str]:
    if not all(prompt.strip() for prompt in settings.prompt):
        raise BadOption("prompt", "is empty")
    if max(map(len, settings.prompt)) > _LONGEST_PROMPT:
        raise BadOption("prompt", f"is longer than {_LONGEST_PROMPT:,} characters")
    return list(dict.fromkeys(map(well_formed, settings.prompt)))


def _strategies(settings: Settings, data: Dataset) -> tuple[str, ...]:
    has_answers = any(row.answer for row in data.splits["train"])
    lacks = {
        "reflection": None if settings.reflection_model else "a reflection model",
        "examples": None if settings.task_model and has_answers else "a task model and answers",
    }
    names = tuple(dict.fromkeys(name.lower() for name in settings.strategies))
    for name in names:
        if name not in STRATEGIES:
            raise BadOption("strategies", f"must be {' or '.join(STRATEGIES)}, not {name!r}")
        if lacks[name]:
            raise BadOption("strategies", f"{name} needs {lacks[name]}")
    if names and settings.reflection_model and not any(STRATEGIES[n].reflects for n in names):
        raise BadOption("reflection_model", "none of the chosen strategies would use it")
    if usable := names or tuple(name for name, lack in lacks.items() if not lack):
        return usable
    raise BadOption("reflection_model", "is required where the train rows have no answers")


def _limits(settings: Settings, sizes: Sizes, seeds: int) -> Limits:
    least = least_evals(sizes, seeds)
    if settings.max_evals and settings.max_evals < least:
        raise BadOption(
            "max_evals",
            f"{settings.max_evals:,} cannot pay for the seed and one child, which take {least:,} "
            f"with {sizes.val:,} val and {sizes.test:,} test rows",
        )
    budgets = (settings.max_evals, settings.max_cost, settings.max_seconds, settings.max_rounds)
    if any(budgets):
        return settings.group(Limits)
    return settings.group(Limits, max_evals=default_evals(sizes, seeds))


def _rules(settings: Settings, prompts: list[str]) -> Rules:
    for passage in settings.protect:
        if not any(passage in prompt for prompt in prompts):
            raise BadOption("protect", f"{clip(passage, 80)!r} is not in the prompt")
    longest = max(map(len, prompts))
    if "max_length" not in settings.model_fields_set:
        return settings.group(Rules, max_length=max(settings.max_length, 2 * longest))
    if longest > settings.max_length:
        raise BadOption("max_length", f"the prompt itself has {longest:,} characters")
    return settings.group(Rules)
