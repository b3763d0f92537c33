"""The base of the rollouts in which the user's code both runs a candidate and grades it."""

import asyncio
import inspect
import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from evofleet.infra.event_loop import in_thread
from evofleet.infra.models.route import Route
from evofleet.infra.store import reads
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import OBJECT, VALUE, Example, split_of
from evofleet.pipelines.scoring.opt_state import OptState
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.endpoint import chat, dspy_calls
from evofleet.workers.evaluation.endpoint.server import Handler, serving
from evofleet.workers.evaluation.metering import MeteredEpisode, metered
from evofleet.workers.evaluation.rollout import Episode, Rollout, grade_of
from evofleet.workers.evaluation.subprocess.runner import call_as_set
from evofleet.workers.user_code import dspy_metering, dspy_models
from evofleet.workers.user_code.attachments import DSPY_SETTINGS, OBJECTS
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.dspy_metering import DspyContext
from evofleet.workers.user_code.lm import LM
from evofleet.workers.user_code.stdout_capture import CapturedOutput


@dataclass(frozen=True)
class Invocation:
    """What goes with one call of the user's code. `lm` reaches the endpoint, where it is served."""

    deadline: Deadline
    lm: LM | None = None
    printed: CapturedOutput = field(default_factory=CapturedOutput)


class EvaluatorRollout(Rollout):
    """Counts each row as one evaluation, and captures what the user's code prints for it.

    A subclass implements `evaluate`. Of the model calls that the user's code makes, those through
    `lm` and through DSPy are metered.
    """

    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        self.context, self.spec, self.candidate = context, context.lease.spec, candidate
        self.serial_lock = asyncio.Lock() if self.spec.evaluating.serial else nullcontext()
        self.dspy_settings = context.allowlist.attachment(DSPY_SETTINGS)
        self.dspy_lms = dspy_metering.lms_among([self.dspy_settings.get("lm")])
        self._routes: list[Route] | None = None

    @abstractmethod
    async def evaluate(self, example: Example, invocation: Invocation) -> object:
        """Return what the user's code returns for this row, or raise `Unusable` or `NoScore`."""

    async def run(self, example: Example, sample: int) -> Episode:
        async with self.serial_lock:
            return await self.run_metered(example, sample)

    async def run_metered(self, example: Example, sample: int) -> Episode:
        """Evaluate the row while it holds a slot and one evaluation of the budget."""
        metering = metered(self.context, self.candidate, example, sample)
        async with metering as episode, self._served(episode) as lm:
            invocation = Invocation(episode.deadline, lm)
            grade = await grade_of(self.evaluate(example, invocation))
        return episode.result(grade=grade, printed=invocation.printed.text)

    @asynccontextmanager
    async def _served(self, episode: MeteredEpisode) -> AsyncIterator[LM | None]:
        """Serve the run's models to this episode, if it has any to meter."""
        spec, handlers = self.spec, dict[str, Handler]()
        if spec.task_model:
            models = list(filter(None, (spec.task_model, spec.judge_model)))
            handlers["chat/completions"] = partial(chat.complete, episode, models)
        if spec.dspy_model:
            handlers[dspy_metering.CALL] = partial(
                dspy_calls.answer, episode, *await self._dspy_routes()
            )
            handlers[dspy_metering.UNMETERED] = partial(dspy_calls.warn_of_unmetered, episode)
        name = chat.short_name(spec.task_model) if spec.task_model else ""
        async with serving(handlers, name) if handlers else nullcontext() as lm:
            yield lm

    async def _dspy_routes(self) -> tuple[list[Any], list[Route]]:
        """Return `dspy_lms`, and the route of each. The first call reads the price list."""
        if self._routes is None:
            self._routes = await in_thread(lambda: list(map(dspy_models.route_of, self.dspy_lms)))
        return self.dspy_lms, self._routes

    def dspy_context(self, invocation: Invocation) -> DspyContext:
        endpoint = invocation.lm if self.spec.dspy_model else None
        return DspyContext(self.dspy_settings, self.dspy_lms, endpoint)

    async def call(self, function: Callable[[], object], invocation: Invocation) -> object:
        """Call the user's code with any settings of DSPy's, in a subprocess if it is isolated."""
        if self.dspy_settings or self.spec.dspy_model:
            function = partial(self.dspy_context(invocation).call, function)
        return await call_as_set(
            self.spec.evaluating, function, invocation.deadline, invocation.printed
        )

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
