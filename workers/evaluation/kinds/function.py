"""The rollout of an `evaluator`: the user's function of a candidate and a row."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.errors import BadInput
from evofleet.workers.evaluation.evaluator import EvaluatorRollout, Invocation, has_parameter
from evofleet.workers.evaluation.one_candidate import alone
from evofleet.workers.evaluation.rollout import Episode


class FunctionRollout(EvaluatorRollout):
    """Calls the function once a row. In a run with no data, it may take the candidate alone."""

    async def run(self, example: Example, sample: int) -> Episode:
        # With DSPy, an evaluator often writes the candidate into a predictor that its calls share.
        shares_state = self.spec.dspy_model and not self.spec.evaluating.isolate
        async with alone(self.candidate.id) if shares_state else nullcontext():
            return await super().run(example, sample)

    async def evaluate(self, example: Example, invocation: Invocation) -> object:
        function = self.context.allowlist.load(self.spec.scoring.name)
        candidate = self.context.as_given(self.candidate)
        wants_state = has_parameter(function, "opt_state")
        named: dict[str, object] = (
            {"opt_state": await self.opt_state(example)} if wants_state else {}
        )
        if self.spec.task_model:
            if not has_parameter(function, "lm"):  # the client could not check one that it lacks
                raise BadInput(f"{self.spec.scoring.name} takes no parameter lm for the task model")
            named["lm"] = invocation.lm
        without_row = self.spec.one_problem and _accepts(function, candidate, **named)
        row = () if without_row else (self.row_as_given(example),)
        return await self.call(partial(function, candidate, *row, **named), invocation)


def _accepts(function: Callable[..., object], *arguments: object, **named: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    return True
