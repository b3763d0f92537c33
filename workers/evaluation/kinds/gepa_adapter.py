"""The rollout of an `adapter` that was written for the `gepa` package."""

from functools import partial

from evofleet.infra.redaction import redact
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.evaluation.batching import BatchedRollout
from evofleet.workers.evaluation.evaluator import Invocation, is_traced
from evofleet.workers.user_code import gepa_bridge


class AdapterRollout(BatchedRollout):
    """Calls the adapter once a batch, and warns if it gives reflection nothing to read."""

    async def evaluate_batch(self, examples: list[Example], invocation: Invocation) -> object:
        adapter = self.context.allowlist.load(self.spec.scoring.name)
        batch, traced = list(map(self.row_as_given, examples)), any(map(is_traced, examples))
        evaluate = partial(gepa_bridge.evaluate, adapter, self.candidate.components, batch, traced)
        results = await self.call(evaluate, invocation)
        if warning := gepa_bridge.lack_of_records(results):
            await self.context.lease.warn("records", clip(well_formed(redact(warning)), 1000))
        return results
