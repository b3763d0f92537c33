"""The rollout of a `command`: a program, in any language, that reads and writes JSON."""

from evofleet.pipelines.data.examples import Example
from evofleet.workers.evaluation.evaluator import EvaluatorRollout
from evofleet.workers.user_code.stdout_capture import CapturedOutput


class CommandRollout(EvaluatorRollout):
    """Starts the command once a row. The preflight has checked it against the allowlist."""

    async def evaluate(self, example: Example, printed: CapturedOutput) -> object:
        candidate, row = self.context.as_given(self.candidate), self.row_as_given(example)
        request = {"candidate": candidate, "example": row}
        return await self.subprocess(printed).command(self.spec.scoring.command, request)
