"""The rollout of a DSPy `program`."""

import asyncio
from functools import partial
from typing import Any

from evofleet.infra.user_code import instance_of
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.evaluator import EvaluatorRollout, Invocation, is_traced
from evofleet.workers.evaluation.rollout import Episode
from evofleet.workers.evaluation.subprocess.runner import call_as_set
from evofleet.workers.user_code import dspy_bridge
from evofleet.workers.user_code.call import load_user
from evofleet.workers.user_code.dspy_metering import lms_among


class ProgramRollout(EvaluatorRollout):
    """Runs the program with the candidate's instructions, and grades it with its DSPy metric."""

    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        super().__init__(context, candidate)
        self._building = asyncio.Lock()
        self._program: Any = None

    async def run(self, example: Example, sample: int) -> Episode:
        async with self._building:
            if self._program is None:
                given = self.context.allowlist.load(name := self.spec.scoring.program or "")
                self._program = await load_user(
                    name, partial(instance_of, given, "named_predictors")
                )
                own = await load_user(name, partial(dspy_bridge.models_of, self._program))
                self.dspy_lms = lms_among([*self.dspy_lms, *own])
        return await super().run(example, sample)

    async def evaluate(self, example: Example, invocation: Invocation) -> object:
        evaluate = partial(
            dspy_bridge.evaluate,
            program=self._program,
            metric=self.context.allowlist.load(self.spec.scoring.name),
            context=self.dspy_context(invocation),
            candidate=self.context.as_given(self.candidate),
            row=self.row_as_given(example),
            traced=is_traced(example),
        )
        options = self.spec.evaluating
        return await call_as_set(options, evaluate, invocation.deadline, invocation.printed)
