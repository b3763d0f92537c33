"""Metering an episode: it counts as one evaluation, and each of its model calls as a turn."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count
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
_NO_SCORE = "This evaluation was cut short, and gets no score."
_GAVE_UP = "the agent stopped waiting for a reply. If its client has a timeout, raise that"


class MeteredEpisode:
    """Sends one episode's model calls, keeps its transcript, and knows if it was cut short.

    An agent may catch an error and still return a score, so what cut it short is kept here.
    """

    def __init__(self, context: TaskContext, sample: str, texts: Mapping[str, str]) -> None:
        spec = context.lease.spec
        self.context, self._sample, self._max_turns = context, sample, spec.agent.max_turns or 0
        self.deadline = Deadline(spec.scoring.timeout, pauses=spec.has_episodes)
        self._began, self._transcript = time.monotonic(), Transcript(texts)
        self._own_texts = tuple(texts.values())
        self._answers: list[Answer] = []
        self._sent = Counter[str]()  # by request
        self._numbers, self._is_out_of_turns = count(), False
        self._open: set[asyncio.Task[Reply]] = set()
        self._failure: Exception | None = None  # after which no call is sent
        # By model: a request that brought no reply, unless a later one has, with its number.
        self._unanswered: dict[str, tuple[int, CallFailed]] = {}
        # Both by request. A retry joins one of these calls.
        self._abandoned = defaultdict[str, list[asyncio.Task[Reply]]](list)
        self._latest: dict[str, asyncio.Task[Reply]] = {}

    def request(self, model: Model, messages: list[Message]) -> Request:
        return self.context.request("turn", model, messages, self._sample, self._own_texts)

    async def send(
        self, request: Request, route: Route | None = None, *, is_retry: bool = False
    ) -> Reply:
        """Return the reply to one of the episode's requests, or raise `CallRefused`.

        A client can time out just as the reply is sent, or retry before its first connection is
        seen to close. Only `is_retry` then tells that it does not want a second reply.
        """
        key, model = request.cache_key(""), request.model.name
        abandoned = self._abandoned[key]
        earlier = abandoned.pop(0) if abandoned else self._latest.get(key) if is_retry else None
        call = earlier or await self._start(key, request, route)
        number = next(self._numbers)
        try:
            reply = await asyncio.shield(call)  # it is paid for, whether or not the agent waits
        except asyncio.CancelledError:
            abandoned.append(call)
            self._unanswered[model] = number, CallFailed("transient", _GAVE_UP)
            raise
        except CallRefused as refusal:
            if isinstance(cause := refusal.__cause__, CallFailed) and refusal.code != TOO_LONG:
                self._unanswered[model] = number, cause
            raise
        abandoned[:] = [each for each in abandoned if each is not call]
        if model in self._unanswered and self._unanswered[model][0] < number:
            del self._unanswered[model]
        return reply

    async def _start(self, key: str, request: Request, route: Route | None) -> asyncio.Task[Reply]:
        if self._failure:
            raise CallRefused(_NO_SCORE, CUT_SHORT)
        if (made := self._sent.total()) >= self._max_turns:
            problem = f"An episode has made {made:,} model calls, which is max_turns."
            if not self._is_out_of_turns:
                self._is_out_of_turns = True
                await self.context.lease.warn("max_turns", f"{problem} It got no more.")
            raise CallRefused(problem, OUT_OF_TURNS)
        # A request that is made again wants another reply. A repeated episode finds both cached.
        self._sent[key] += 1
        if self._sent[key] > 1:
            request = replace(request, sample=f"{request.sample}/{self._sent[key]}")
        call = self._latest[key] = asyncio.create_task(self._send(request, route))
        self._open.add(call)
        call.add_done_callback(self._open.discard)
        return call

    async def _send(self, request: Request, route: Route | None) -> Reply:
        try:
            with self.deadline.paused():
                answer = await self.context.send(request, route)
        except CallFailed as failure:
            self._transcript.add(request.messages, {"role": "error", "content": str(failure)})
            if failure.kind == "too_long":  # the agent's own doing, and it may shorten the request
                raise CallRefused(str(failure), TOO_LONG) from failure
            if failure.kind in ("rejected", "filtered"):
                raise CallRefused(str(failure), failure.kind) from failure
            self._failure = self._failure or failure
        except Exception as failure:  # noqa: BLE001  (raised again when the episode ends)
            self._failure = self._failure or failure
        else:
            self._answers.append(answer)
            self._transcript.add(request.messages, answer.reply.message)
            return answer.reply
        raise CallRefused(_NO_SCORE, CUT_SHORT)

    def result(self, **fields: Any) -> Episode:
        """Return the episode, with these of its fields."""
        seconds, turns = time.monotonic() - self._began, self._transcript.turns(redact)
        return Episode(seconds=seconds, calls=tuple(self._answers), turns=turns, **fields)

    async def settle(self, evaluation: Call) -> None:
        """Wait for its open calls, and count it. Raise what cut it short, if anything did."""
        await asyncio.gather(*self._open, return_exceptions=True)
        unanswered = (cause for _, cause in self._unanswered.values())
        meter, failure = self.context.meter, self._failure or next(unanswered, None)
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
