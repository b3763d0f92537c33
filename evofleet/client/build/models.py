"""Builds a run's task, reflection and judge models from its options."""

import os
from typing import Literal

from evofleet.client.build.code import Code
from evofleet.client.options.settings import Settings
from evofleet.pipelines.config.spec import PYTHON, Model
from evofleet.pipelines.errors import BadOption
from evofleet.pipelines.scoring.llm_judge import TEMPLATES
from evofleet.pipelines.strategies import traits_of
from evofleet.workers.user_code.dspy_metering import is_lm


def default_model() -> str | None:
    """Return the litellm name of OPENAI_MODEL, a server's own name that may hold a slash."""
    name = os.environ.get("OPENAI_MODEL", "").strip()
    if not os.environ.get("OPENAI_BASE_URL"):  # none of OpenAI's does
        name = name.removeprefix("openai/")
    return f"openai/{name}" if name else None


def with_default_models(settings: Settings) -> tuple[Settings, list[str]]:
    """Use OPENAI_MODEL for each role that the run needs and names no model for, with notes."""
    if not (model := default_model()):
        return settings, []
    chosen = settings.strategies
    by_rule = chosen and all(
        isinstance(s, str) and not traits_of(s.lower()).calls_model for s in chosen
    )
    needed = {"task_model": not settings.evaluators, "reflection_model": not by_rule}
    roles = [role for role, wanted in needed.items() if wanted and getattr(settings, role) is None]
    notes = [f"The {role.replace('_', ' ')} is {model}, from OPENAI_MODEL." for role in roles]
    return settings.model_copy(update=dict.fromkeys(roles, model)), notes


def model_of(
    settings: Settings, role: Literal["task", "reflection", "judge"], code: Code
) -> Model | None:
    """Return the model for one role, or None if the options name none."""
    option, given = f"{role}_model", getattr(settings, f"{role}_model")
    own = {part: getattr(settings, f"{role}_{part}") for part in ("api_base", "params", "price")}
    if given is None:
        if unused := next((part for part, value in own.items() if value), None):
            raise BadOption(f"{role}_{unused}", f"there is no {role} model for it to apply to")
        return None
    own |= {"timeout": settings.timeout, "retries": settings.retries}
    if isinstance(given, str) and not given.startswith(PYTHON):
        own["api_base"] = own["api_base"] or settings.api_base
        return Model(name=given, transport=settings.transport, **own)
    if own["api_base"]:
        raise BadOption(f"{role}_api_base", "has no effect on a model that is a function")
    if is_lm(given):
        limit = given.kwargs.get("max_tokens") or given.kwargs.get("max_completion_tokens")
        own["params"] = ({"max_tokens": limit} if limit else {}) | own["params"]
        return Model(name=PYTHON + code.add(option, given, f"dspy:{given.model}"), **own)
    function = given.removeprefix(PYTHON) if isinstance(given, str) else given
    return Model(name=PYTHON + code.add_function(option, function, "messages"), **own)


def judge_model(settings: Settings, judge: str | None, code: Code) -> Model | None:
    """Return the model for a rubric or an LLM judge. It defaults to the reflection model."""
    own = model_of(settings, "judge", code)
    if not (settings.rubric or judge in TEMPLATES):
        if own and not (settings.evaluators and settings.task_model):
            raise BadOption("judge_model", "has no effect without a rubric or a judge's template")
        return own
    if model := own or model_of(settings, "reflection", code):
        return model
    raise BadOption("judge_model", "is required, as there is no reflection model to judge with")
