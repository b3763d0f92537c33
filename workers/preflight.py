"""The checks that only a worker can make, since it has the keys and the prices."""

from functools import partial

from evofleet.infra.loops import in_thread
from evofleet.infra.store import contents
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.examples import row_id
from evofleet.pipelines.spec import Model, Price, Role
from evofleet.schedulers.sizing import least_evals
from evofleet.workers.work import Work


async def preflight(work: Work, needed: Role) -> None:
    """Covers all of this worker's roles, so that any fault is found before the first call."""
    spec = work.lease.spec
    roles = [needed] if spec.measuring else dict.fromkeys((needed, *work.roles))
    if spec.scoring.command and "evaluate" in roles:
        work.trust.check_command(spec.scoring.command)
    for role in roles:
        for name in spec.user_code(role):
            await in_thread(partial(work.trust.load, name))  # an import may take seconds
        for model in spec.models(role):
            await check_model(work, model)
    if spec.task_model and "cost" in spec.scoring.weights and spec.scoring.kind != "metric":
        await _price(work, spec.task_model)
    if spec.limits.max_cost and work.lease.job.purpose == "seed":
        least = await _least_cost(work)
        if least > spec.limits.max_cost:
            raise BadInput(
                f"max_cost is ${spec.limits.max_cost:g}, but the seed and one child need room for "
                f"${least:.4g}. Raise it, or lower the models' max_tokens"
            )


async def check_model(work: Work, model: Model) -> None:
    route = await work.route(model)
    work.trust.check(model, route)
    if route.keyless and not route.endpoint:
        raise BadInput(f"{model.name} needs OPENAI_API_KEY, or an endpoint of your own as api_base")


async def _price(work: Work, model: Model) -> Price:
    return (await work.route(model)).price(model)


async def _least_cost(work: Work) -> float:
    """The evaluations at their cheapest, and room for the one call with the highest ceiling."""
    spec, run = work.lease.spec, work.lease.run
    ceilings, evaluations = [0.0], 0.0
    for other in filter(None, (spec.reflection_model, spec.judge_model)):
        ceilings.append(work.request("reflection", other, []).ceiling(await _price(work, other)))
    if model := spec.task_model:
        (seed,) = await contents.entries(run, work.lease.candidate)
        (example,) = await contents.examples(run, [row_id("train", 0)])
        request = work.request("eval", model, seed.candidate.request(example))
        ceilings.append(request.ceiling(price := await _price(work, model)))
        evaluations = least_evals(spec.sizes, 1) * request.floor(price)
    return evaluations + max(ceilings)
