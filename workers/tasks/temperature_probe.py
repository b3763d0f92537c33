"""Finding out whether the task model takes a temperature."""

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.options import for_shortest_reply
from evofleet.infra.store.call_accounting import OverBudget
from evofleet.pipelines.data.candidates import TEMPERATURE
from evofleet.workers.context import TaskContext


async def probe(context: TaskContext, temperature: float) -> None:
    """Make one small call with this temperature, and record whether the model accepts it."""
    lease, model = context.lease, context.lease.spec.task_model
    assert model is not None
    params = for_shortest_reply(model.params) | {TEMPERATURE: temperature}
    try:
        await context.ask("eval", model.model_copy(update={"params": params}), "Reply with OK.")
    except OverBudget as refusal:
        await context.report_over_budget(refusal)
        return
    except CallFailed as failure:
        if TEMPERATURE in str(failure).lower():
            text = f"The task model rejects a temperature, so the run goes on without: {failure}"
            await lease.warn("temperature", text)
            await lease.probed(takes_temperature=False)
            return
        if failure.kind == "fatal":
            raise
        # Any other trouble is the probe's own, or will show on the first rows.
    await lease.probed(takes_temperature=True)
