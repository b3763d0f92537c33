"""The rollout of a DSPy `program`."""

from functools import partial

from evofleet.pipelines.data.examples import Example
from evofleet.workers.evaluation.evaluator import EvaluatorRollout, is_traced
from evofleet.workers.user_code import dspy_bridge
from evofleet.workers.user_code.attachments import DSPY_SETTINGS
from evofleet.workers.user_code.stdout_capture import CapturedOutput


class ProgramRollout(EvaluatorRollout):
    """Runs the program with the candidate's instructions, and grades it with its DSPy metric."""

    async def evaluate(self, example: Example, printed: CapturedOutput) -> object:
        scoring, allowlist = self.spec.scoring, self.context.allowlist
        assert scoring.program is not None
        evaluate = partial(
            dspy_bridge.evaluate,
            metric=allowlist.load(scoring.name),
            given=allowlist.load(scoring.program),
            settings=allowlist.attachment(DSPY_SETTINGS),
            candidate=self.context.as_given(self.candidate),
            row=self.row_as_given(example),
            traced=is_traced(example),
        )
        return await self.call(evaluate, printed)
