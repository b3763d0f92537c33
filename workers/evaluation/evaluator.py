"""The base of the rollouts in which the user's code both runs a candidate and grades it."""

import asyncio
import inspect
import json
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.store import reads
from evofleet.infra.store.calls import Call
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import OBJECT, VALUE, Example, split_of
from evofleet.pipelines.scoring.opt_state import OptState
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.rollout import Episode, Rollout, grade_of
from evofleet.workers.evaluation.subprocess.runner import SubprocessRunner
from evofleet.workers.user_code.attachments import OBJECTS
from evofleet.workers.user_code.call import call_user
from evofleet.workers.user_code.stdout_capture import CapturedOutput


class EvaluatorRollout(Rollout):
    """Counts each row as one evaluation, and captures what the user's code prints for it.

    A subclass implements `evaluate`. Model calls that the user's code makes are not seen.
    """

    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        self.context, self.spec, self.candidate = context, context.lease.spec, candidate
        self.serial_lock = asyncio.Lock() if self.spec.evaluating.serial else nullcontext()

    @abstractmethod
    async def evaluate(self, example: Example, printed: CapturedOutput) -> object:
        """Return what the user's code returns for this row, or raise `Unusable` or `NoScore`."""

    async def run(self, example: Example, sample: int) -> Episode:
        async with self.serial_lock:
            return await self.run_metered(example)

    async def run_metered(self, example: Example) -> Episode:
        """Evaluate the row while it holds a slot and one evaluation of the budget."""
        meter, call, printed = self.context.meter, Call("eval"), CapturedOutput()
        await meter.reserve(call)
        started = time.monotonic()
        try:
            grade = await grade_of(self.evaluate(example, printed))
        except CallFailed:
            await meter.answered(call)
            raise
        await meter.answered(call, seconds=time.monotonic() - started)
        return Episode(grade=grade, printed=printed.text, seconds=time.monotonic() - started)

    async def call(
        self, function: Callable[[], object], printed: CapturedOutput, rows: int = 1
    ) -> object:
        """Call the user's code under the deadline of `rows` rows, in a subprocess if isolated."""
        if self.spec.evaluating.isolate:
            return await self.subprocess(printed, rows).call(function)
        return await call_user(function, seconds=rows * self.spec.scoring.timeout, printed=printed)

    def subprocess(self, printed: CapturedOutput, rows: int = 1) -> SubprocessRunner:
        """Return a runner with the run's memory limit and the deadline of `rows` rows."""
        seconds = rows * self.spec.scoring.timeout
        return SubprocessRunner(seconds, self.spec.evaluating.memory_mb, printed)

    def row_as_given(self, example: Example) -> Any:
        """Return the row in the form that the user gave it: an object, a value or a dict."""
        columns = example.columns
        if OBJECT in columns:
            return self.context.allowlist.attachment(OBJECTS)[columns[OBJECT]]
        return columns.get(VALUE, columns)

    async def opt_state(self, example: Example) -> OptState:
        """Return the best results that any candidate has had on this row so far."""
        problem = reads.problem_of(self.spec, example.id)
        return OptState(
            [
                {
                    "score": score,
                    "side_info": json.loads(trace.info) if trace.info else trace.feedback,
                }
                for score, trace in await reads.best_results(self.context.lease.run, problem)
            ]
        )


def is_traced(example: Example) -> bool:
    """Return whether a detailed trace of this row is of use. Reflection reads train alone."""
    return split_of(example.id) == "train"


def has_parameter(function: Callable[..., object], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters
