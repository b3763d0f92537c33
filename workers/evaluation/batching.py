"""The base of the rollouts whose user code takes many rows in one call."""

import asyncio
import reprlib
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import cast

from evofleet.infra.models.failures import CallFailed
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.evaluator import EvaluatorRollout, Invocation
from evofleet.workers.evaluation.rollout import Episode
from evofleet.workers.user_code.call import call_user
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.stdout_capture import CapturedOutput

_LINGER = 0.05  # seconds without another row, after which a batch is sent
_Rows = list[tuple[Example, CapturedOutput]]


class BatchedRollout(EvaluatorRollout):
    """Gathers a shard's rows into batches. A row joins one once it has its share of the budget.

    A subclass implements `evaluate_batch`.
    """

    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        super().__init__(context, candidate)
        self._open: tuple[_Rows, asyncio.Task[list[object]]] | None = None

    @abstractmethod
    async def evaluate_batch(self, examples: list[Example], invocation: Invocation) -> object:
        """Return what the user's code returns for these rows, which must be one result each."""

    async def run(self, example: Example, sample: int) -> Episode:
        # The serial lock is held for each batch. Held for each row, it would make batches of one.
        return await self.run_metered(example, sample)

    async def evaluate(self, example: Example, invocation: Invocation) -> object:
        if self._open is None:
            rows: _Rows = []
            self._open = rows, asyncio.create_task(self._fill_and_evaluate(rows))
        rows, batch = self._open
        place = len(rows)
        rows.append((example, invocation.printed))
        return (await batch)[place]

    async def _fill_and_evaluate(self, rows: _Rows) -> list[object]:
        """Wait until rows stop arriving, and evaluate them. Each gets all that was printed."""
        size = 0
        while size < len(rows):
            size = len(rows)
            await asyncio.sleep(_LINGER)
        self._open, whole = None, Invocation(Deadline(len(rows) * self.spec.scoring.timeout))
        try:
            async with self.serial_lock:
                results = await self.evaluate_batch([example for example, _ in rows], whole)
                # A generator does its work only now.
                results = await call_user(
                    _listed, results, seconds=whole.deadline, printed=whole.printed
                )
            return _one_each(results, len(rows), self.spec.scoring.name)
        finally:
            for _, own in rows:
                own.add(whole.printed.text)


def _listed(value: object) -> list[object] | str:
    """Return the results in `value`, or a description of it if it is no collection of results."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(cast(Iterable[object], value)) if several else reprlib.repr(value)


def _one_each(results: object, pairs: int, name: str) -> list[object]:
    """Return a batch's results as a list. A wrong count stops the run, as none can be matched."""
    if not isinstance(results, list) or len(results) != pairs:
        got = f"{len(results)} results" if isinstance(results, list) else results
        problem = f"{name} returned {got} for {pairs} pairs. It must return one for each, in order"
        raise CallFailed("fatal", problem)
    return results
