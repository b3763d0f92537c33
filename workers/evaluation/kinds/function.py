"""The rollout of an `evaluator`: the user's function of a candidate and a row."""

import inspect
from collections.abc import Callable
from functools import partial

from evofleet.pipelines.data.examples import Example
from evofleet.workers.evaluation.evaluator import EvaluatorRollout, has_parameter
from evofleet.workers.user_code.stdout_capture import CapturedOutput


class FunctionRollout(EvaluatorRollout):
    """Calls the function once a row. In a run with no data, it may take the candidate alone."""

    async def evaluate(self, example: Example, printed: CapturedOutput) -> object:
        function = self.context.allowlist.load(self.spec.scoring.name)
        candidate = self.context.as_given(self.candidate)
        wants_state = has_parameter(function, "opt_state")
        state = {"opt_state": await self.opt_state(example)} if wants_state else {}
        without_row = self.spec.one_problem and _accepts(function, candidate, **state)
        row = () if without_row else (self.row_as_given(example),)
        return await self.call(partial(function, candidate, *row, **state), printed)


def _accepts(function: Callable[..., object], *arguments: object, **named: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    return True
