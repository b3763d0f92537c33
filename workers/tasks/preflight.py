"""The checks that only a worker can make, since it has the keys and the prices."""

import re
from datetime import UTC, datetime
from functools import partial

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.prices import deprecation
from evofleet.infra.models.prompt_cache import least_cost
from evofleet.infra.store import reads
from evofleet.infra.store.call_accounting import OverBudget
from evofleet.pipelines.config.spec import Model, Price, Role
from evofleet.pipelines.data.examples import row_id
from evofleet.pipelines.errors import BadInput
from evofleet.schedulers.limits.rung_sizes import least_evals
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.subprocess import pool
from evofleet.workers.evaluation.subprocess.jinja_renderer import request_of
from evofleet.workers.user_code.call import load_user

_TRIAL = "This is a test of the connection. Reply with OK."
_NO_MEMORY_LIMIT = "memory_mb is not enforced: only a worker on Linux can limit a process's memory."
# A function that looks for something in its request may still answer a real one.
_FOUND_NOTHING = re.compile(r"(IndexError|StopIteration|'NoneType' object)[^\n]*\Z")


async def preflight(context: TaskContext, needed: Role) -> None:
    """Check the run's code, models and budget, and raise `BadInput` at the first fault.

    It covers all of this worker's roles, so that a fault is found before the first paid call.
    """
    spec = context.lease.spec
    roles = [needed] if spec.is_score_only else dict.fromkeys((needed, *context.roles))
    if "evaluate" in roles:
        await _check_subprocesses(context)
    for role in roles:
        for name in spec.user_code(role):
            await load_user(name, partial(context.allowlist.load, name))
        for model in spec.models(role):
            await check_model(context, model)
    if spec.task_model and "cost" in spec.scoring.weights and spec.scoring.traits.built_in:
        await _price(context, spec.task_model)
    if spec.limits.max_cost and context.lease.job.purpose == "seed":
        least, model_role = await _least_cost(context)
        if least > spec.limits.max_cost:
            raise BadInput(
                f"max_cost is ${spec.limits.max_cost:g}, but the seed and one child need room for "
                f"${least:.4g}. That includes a worst-case reservation: one {model_role} call "
                "whose reply takes all of its max_tokens. Raise max_cost, or set a lower "
                f"max_tokens in {model_role}_params (--{model_role}-param max_tokens=N)"
            )
    if context.lease.job.purpose == "seed":
        others = (
            model for role in roles for model in spec.models(role) if model != spec.task_model
        )
        for model in {model.name: model for model in others if model.function}.values():
            await _try(context, model)


async def _check_subprocesses(context: TaskContext) -> None:
    """Check the run's command, and warn of a limit that this worker cannot set."""
    spec = context.lease.spec
    if spec.scoring.command:
        context.allowlist.check_command(spec.scoring.command)
    if spec.evaluating.memory_mb and not pool.LIMITS_MEMORY:
        await context.lease.warn("memory_mb", _NO_MEMORY_LIMIT)


async def _try(context: TaskContext, model: Model) -> None:
    """Call a model that is a function once, so that a fault shows before the seed is paid for.

    The reply is cached for the run's other jobs. A task model needs no trial, as it comes first.
    """
    once = model.model_copy(update={"retries": min(1, model.retries)})
    try:
        await context.ask("trial", once, _TRIAL)
    except CallFailed as failure:
        if not _FOUND_NOTHING.search(str(failure)):
            raise BadInput(f"a first, short call of a model failed: {failure}") from failure
    except OverBudget as refusal:
        await context.report_over_budget(refusal)


async def check_model(context: TaskContext, model: Model) -> None:
    """Raise `BadInput` unless the allowlist permits this model and there is a way to reach it."""
    route = await context.route(model)
    context.allowlist.check_model(model, route)
    if route.keyless and not route.endpoint:
        raise BadInput(f"{model.name} needs OPENAI_API_KEY, or an endpoint of your own as api_base")
    today = datetime.now(UTC).date()
    is_start = context.lease.job.purpose == "seed" or context.lease.spec.is_score_only
    if is_start and (text := deprecation(model.name, route.listing, today)):
        await context.lease.warn(f"deprecation of {model.name}", text)


async def _price(context: TaskContext, model: Model) -> Price:
    """Return the model's price, or raise `BadInput` if none is known."""
    return (await context.route(model)).price(model)


async def _least_cost(context: TaskContext) -> tuple[float, str]:
    """Return the smallest `max_cost` that can score the seed and one child, and a model's role.

    That is their evaluations at their cheapest, plus the one call with the highest ceiling. The
    role is that call's.
    """
    spec, run = context.lease.spec, context.lease.run
    ceilings, evaluations = {"task": 0.0}, 0.0
    for role, other in (("reflection", spec.reflection_model), ("judge", spec.judge_model)):
        if other:
            request = context.request("reflection", other, [])
            ceilings[role] = request.ceiling(await _price(context, other))
    if (model := spec.task_model) and not spec.prompted_model:
        ceilings["task"] = context.request("turn", model, []).ceiling(await _price(context, model))
    elif model:
        (seed,) = await reads.candidate_records(run, context.lease.candidate)
        (example,) = await reads.examples(run, [row_id("train", 0)])
        messages = await request_of(seed.candidate, example, run.name)
        request = context.request("eval", model, messages, own_texts=seed.candidate.fixed_texts())
        ceilings["task"] = request.ceiling(await _price(context, model))
        evaluations = least_evals(spec.sizes, 1) * least_cost(request, await context.route(model))
    highest = max(ceilings, key=ceilings.__getitem__)
    return evaluations + ceilings[highest], highest
