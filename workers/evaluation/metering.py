"""Metering an episode: it counts as one evaluation, and each of its model calls as a turn."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.gateway import Answer
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.redaction import redact
from evofleet.infra.store.calls import Call, Reply
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.data.transcripts import Transcript
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.rollout import Episode
from evofleet.workers.user_code.deadline import Deadline
from evofleet.workers.user_code.lm import CallRefused

TOO_LONG, CUT_SHORT, OUT_OF_TURNS = "context_length_exceeded", "episode_ended", "max_turns"


class MeteredEpisode:
    """Sends one episode's model calls, keeps its transcript, and knows if it was cut short.

    An agent may catch an error and still return a score, so what cut it short is kept here.
    """

    def __init__(self, context: TaskContext, sample: str, texts: Mapping[str, str]) -> None:
        spec = context.lease.spec
        self.context, self._sample, self._max_turns = context, sample, spec.agent.max_turns or 0
        model = spec.task_model or spec.dspy_model
        self.deadline = Deadline(
            spec.scoring.timeout, self._max_turns * model.timeout if model else 0
        )
        self._began, self._transcript = time.monotonic(), Transcript(texts)
        self._answers: list[Answer] = []
        self._sent = Counter[str]()  # by request
        self._open: set[asyncio.Task[Reply]] = set()
        self._failure: Exception | None = None  # after which no call is sent
        self._refusal: CallFailed | None = None  # of a request that no later one has replaced

    def request(self, model: Model, messages: list[Message]) -> Request:
        return self.context.request("turn", model, messages, self._sample)

    async def send(self, request: Request, route: Route | None = None) -> Reply:
        """Return the reply to one of the episode's requests, or raise `CallRefused`."""
        if self._failure:
            raise CallRefused("This evaluation was cut short, and gets no score.", CUT_SHORT)
        if self._sent.total() >= self._max_turns:
            problem = f"The episode has made {self._max_turns:,} model calls, which is max_turns."
            raise CallRefused(problem, OUT_OF_TURNS)
        # A request that is made again wants another reply. A repeated episode finds both cached.
        self._sent[key := request.cache_key("")] += 1
        if self._sent[key] > 1:
            request = replace(request, sample=f"{request.sample}/{self._sent[key]}")
        self._refusal = None
        call = asyncio.create_task(self._send(request, route))
        self._open.add(call)
        call.add_done_callback(self._open.discard)
        return await asyncio.shield(call)  # it is paid for, whether or not the agent waits

    async def _send(self, request: Request, route: Route | None) -> Reply:
        try:
            with self.deadline.paused():
                answer = await self.context.send(request, route)
        except CallFailed as failure:
            self._transcript.add(request.messages, {"role": "error", "content": str(failure)})
            if failure.kind == "too_long":  # the agent's own doing, and it may shorten the request
                raise CallRefused(str(failure), TOO_LONG) from failure
            if failure.kind in ("rejected", "filtered"):
                self._refusal = failure
                raise CallRefused(str(failure), failure.kind) from failure
            self._failure = self._failure or failure
        except Exception as failure:  # noqa: BLE001  (raised again when the episode ends)
            self._failure = self._failure or failure
        else:
            self._answers.append(answer)
            self._transcript.add(request.messages, answer.reply.message)
            return answer.reply
        raise CallRefused("This evaluation was cut short, and gets no score.", CUT_SHORT)

    def result(self, **fields: Any) -> Episode:
        """Return the episode, with these of its fields."""
        seconds, turns = time.monotonic() - self._began, self._transcript.turns(redact)
        return Episode(seconds=seconds, calls=tuple(self._answers), turns=turns, **fields)

    async def settle(self, evaluation: Call) -> None:
        """Wait for its open calls, and count it. Raise what cut it short, if anything did."""
        await asyncio.gather(*self._open, return_exceptions=True)
        meter, failure = self.context.meter, self._failure or self._refusal
        if failure and not self._answers:
            await meter.failed(evaluation, maybe_billed=False)
        else:
            await meter.answered(
                evaluation, seconds=0 if failure else time.monotonic() - self._began
            )
        if failure:
            raise failure

    def cancel(self) -> None:
        for call in self._open:
            call.cancel()


@asynccontextmanager
async def metered(
    context: TaskContext, candidate: Candidate, example: Example, sample: int
) -> AsyncIterator[MeteredEpisode]:
    """Hold a slot and one evaluation of the budget while the block runs an episode."""
    await context.meter.reserve(evaluation := Call("eval"))
    # Without data, the rows are samples of one problem.
    row = example.id if context.lease.spec.one_problem else ""
    episode = MeteredEpisode(context, f"{row}/{sample}", candidate.components)
    try:
        try:
            yield episode
        except (CallFailed, CallRefused):
            await episode.settle(evaluation)
            raise
        await episode.settle(evaluation)
    finally:
        episode.cancel()
