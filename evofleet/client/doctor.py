"""Implements `doctor`: checks all that a run needs. Of a key, it tests only that it is set."""

import os
from collections.abc import AsyncGenerator, Iterator, Mapping
from typing import Any

from evofleet.client.build.models import default_model
from evofleet.client.build.problem import read_problem
from evofleet.client.options.settings import Settings, fleet_url, read_settings
from evofleet.client.runs.backend import Backend, open_backend
from evofleet.client.score_only_run import plan_score_only, run_score_only
from evofleet.infra.models.options import for_shortest_reply
from evofleet.infra.models.prices import DEPRECATION
from evofleet.infra.redaction import redact
from evofleet.infra.store import heartbeats
from evofleet.infra.store.overview import troubles
from evofleet.pipelines.config.spec import PYTHON, Limits
from evofleet.pipelines.errors import EvofleetError
from evofleet.pipelines.records import Record
from evofleet.pipelines.text import count

_PATIENCE = 60  # seconds


class Check(Record):
    """The outcome of one check."""

    name: str
    ok: bool
    detail: str


async def examine(options: Mapping[str, Any]) -> AsyncGenerator[Check]:
    """Yield each check. A model is called through a worker, since that is where the keys are."""
    settings = read_settings(options)
    redis, models = fleet_url(settings.redis), _models(settings)
    try:
        async with open_backend(redis) as backend:
            checks = await _stack(backend)
    except EvofleetError as error:
        checks = [Check(name="Redis", ok=False, detail=str(error))]
    for check in (*checks, *([] if redis else _environment(models))):
        yield check
    if not models:
        detail = (
            "none is named. Give a run file, --task-model or --reflection-model, or OPENAI_MODEL"
        )
        yield Check(name="Models", ok=False, detail=detail)
    for model in models if all(check.ok for check in checks) else ():
        yield await _call(model | {"redis": redis, "transport": settings.transport})


async def _stack(backend: Backend) -> list[Check]:
    if backend.stack:
        return [Check(name="Redis", ok=True, detail=f"local mode, in {backend.stack.home.folder}")]
    alive = [p.kind for p in await heartbeats.listed(backend.store) if p.state == "alive"]
    found = ", ".join(count(alive.count(kind), kind) for kind in ("worker", "scheduler"))
    problems = await troubles(backend.store)
    return [
        _redis(await backend.store.eviction_policy()),
        Check(name="The fleet", ok=not problems, detail=" ".join([f"{found}.", *problems])),
    ]


def _redis(policy: str | None) -> Check:
    """Return the check of a Redis that answers, and has this eviction policy."""
    evicts_runs = policy is not None and policy.startswith("allkeys")
    if policy == "noeviction":
        detail = "it answers"
    elif policy is None:
        detail = (
            "it answers, but does not tell its maxmemory-policy, which must be noeviction. "
            "An ACL user needs +info for this check"
        )
    else:
        harm = (
            "delete parts of runs"
            if evicts_runs
            else "keep runs but drop locks, so a call may be paid twice or serial calls may overlap"
        )
        detail = f"its maxmemory-policy is {policy}. When full, it would {harm}. Set noeviction"
    return Check(name="Redis", ok=not evicts_runs, detail=detail)


def _models(settings: Settings) -> list[dict[str, Any]]:
    """Return each of the run's models as the options of a task model."""
    models = []
    for role in ("task", "reflection", "judge"):
        usual = role != "judge" and not (role == "task" and settings.evaluators)
        if name := getattr(settings, f"{role}_model") or (usual and default_model()):
            params = dict(getattr(settings, f"{role}_params"))
            if not name.startswith(PYTHON):
                params = for_shortest_reply(params)
            endpoint = getattr(settings, f"{role}_api_base") or settings.api_base
            model = {"task_model": name, "task_params": params, "api_base": endpoint}
            if price := getattr(settings, f"{role}_price"):
                model["task_price"] = price.input, price.output
            models += [] if model in models else [model]
    return models


def _environment(models: list[dict[str, Any]]) -> Iterator[Check]:
    """Yield the state of the environment variables.

    None of them fails: a server may need no key, and a provider may authenticate in another way.
    """
    for name in ("OPENAI_BASE_URL", "OPENAI_MODEL"):
        yield Check(name=name, ok=True, detail=redact(os.environ.get(name) or "not set"))
    providers = {
        model["task_model"].partition("/")[0] for model in models if "/" in model["task_model"]
    }
    for name in sorted(f"{each.upper()}_API_KEY" for each in (providers | {"openai"}) - {"python"}):
        yield Check(name=name, ok=True, detail="set" if os.environ.get(name) else "not set")


async def _call(model: dict[str, Any]) -> Check:
    """Make one small call to a model, in a score-only run."""
    name, row = model["task_model"], {"input": "Are you there?", "answer": "OK"}
    usual = {"prompt": "Reply with OK.", "train": [row], "retries": 0, "timeout": _PATIENCE}
    try:
        problem = read_problem(usual | model, whole=True)
        plan = plan_score_only(problem, problem.seeds, problem.data.splits["train"], Limits())
        async with run_score_only(plan) as view:
            state, usage = view.state, view.usage
    except EvofleetError as error:
        return Check(name=name, ok=False, detail=str(error))
    if failures := state.evaluations.failures:
        return Check(name=name, ok=False, detail=failures[0].error)
    price = "It has no known price, which max_cost needs." if usage.unpriced else ""
    deprecations = (warning for warning in state.lifecycle.warnings if DEPRECATION in warning)
    answered = f"a worker got its reply in {state.evaluations.call_seconds:.1f} s."
    return Check(name=name, ok=True, detail=" ".join([answered, *deprecations, price]).strip())
