"""The rollout of a `batch_evaluator`: the user's function of a list of (candidate, row) pairs."""

from functools import partial

from evofleet.pipelines.data.examples import Example
from evofleet.workers.evaluation.batching import BatchedRollout
from evofleet.workers.evaluation.evaluator import Invocation, has_parameter


class BatchRollout(BatchedRollout):
    """Calls the function once a batch."""

    async def evaluate_batch(self, examples: list[Example], invocation: Invocation) -> object:
        context, scoring = self.context, self.spec.scoring
        function = context.allowlist.load(scoring.name)
        pairs = [(context.as_given(self.candidate), self.row_as_given(row)) for row in examples]
        evaluate = partial(function, pairs)
        if scoring.wants_states and has_parameter(function, "opt_states"):
            evaluate = partial(evaluate, opt_states=[await self.opt_state(row) for row in examples])
        return await self.call(evaluate, invocation)
