"""Calling the reflection model and the LLM judge for one proposal."""

from itertools import count

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.redaction import without_keys
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.data.outcomes import EpisodeTurn, Trace
from evofleet.pipelines.state.jobs import Overview
from evofleet.pipelines.state.log_entries import Billed
from evofleet.pipelines.strategies.protocol import NoChild, RequestTooLong
from evofleet.pipelines.text import clip
from evofleet.workers.context import TaskContext
from evofleet.workers.proposal.room import room_for, within_context

_MOST_TURNS, _TRACE_LENGTH = 16, 400_000  # that are stored; the second is in characters


class ReflectionClient:
    """Makes one proposal's model calls, and adds up what they cost."""

    def __init__(self, context: TaskContext, overview: Overview | None) -> None:
        self._context, self._spec = context, context.lease.spec
        self.room = room_for(self._spec, overview.longest_request if overview else None)
        self._longest_request: int | None = None  # once one of its own was too long
        self._replies: list[Reply] = []
        self._turns: list[EpisodeTurn] = []
        self._asked = count()
        # The same for a job that is repeated, so that it finds its replies in the cache.
        self.sample = f"{self._spec.search.random_seed}/{context.lease.job.id}"

    @property
    def bill(self) -> Billed:
        """The log entry for the calls made so far."""
        return Billed(
            job=self._context.lease.job.id,
            calls=len(self._replies),
            tokens=sum(reply.tokens for reply in self._replies),
            cost=sum(reply.cost or 0 for reply in self._replies),
            longest_request=self._longest_request,
        )

    @property
    def trace(self) -> Trace | None:
        """The requests that wrote children, each with its reply, for the candidate's page."""
        if not (turns := self._turns[-_MOST_TURNS:]):
            return None
        room = _TRACE_LENGTH // len(turns)
        kept = (EpisodeTurn(role=t.role, text=clip(without_keys(t.text), room)) for t in turns)
        return Trace(episode=tuple(kept))

    async def ask(self, text: str) -> str:
        """Return the reflection model's reply. Raise `NoChild` if only this proposal is lost."""
        reply = await self._ask(text, f"{self.sample}/{next(self._asked)}")
        self._turns += [
            EpisodeTurn(role="request", text=text),
            EpisodeTurn(role="reply", text=reply),
        ]
        return reply

    async def summarise(self, text: str) -> str:
        """Return the reflection model's reply, or "" if there is none."""
        try:
            return await self._ask(text, self.sample)
        except NoChild as reason:
            await self._context.lease.warn("summary", f"Some failures got no summary: {reason}")
            return ""

    async def _ask(self, text: str, sample: str) -> str:
        if (model := self._spec.reflection_model) is None:
            raise NoChild("the strategy asks for a reflection model, and the run has none")
        try:
            reply = (await self._context.ask("reflection", model, text, sample)).reply
        except CallFailed as failure:
            if failure.kind == "too_long":
                self._shorten(len(text) // 3)
                raise RequestTooLong(str(failure)) from failure
            # Its requests differ only in their text, so a setting that fails one fails them all.
            if failure.kind in ("fatal", "rejected"):
                raise
            raise NoChild(str(failure)) from failure
        self._replies.append(reply)
        if reply.truncated_at:
            self._shorten(within_context(reply.truncated_at))
        if reply.refusal:
            raise NoChild(f"the reflection model refused: {clip(reply.refusal, 200)!r}")
        if reply.cut_off:
            raise NoChild("the reply was cut off at the reflection model's max_tokens")
        return reply.text

    def _shorten(self, characters: int) -> None:
        self._longest_request = self.room.request = min(self.room.request, characters)

    async def diagnose(self, text: str) -> str:
        """Return the judge model's diagnosis, or an empty text if its call fails.

        Reflection can do without one, so only a fault that every call will meet stops the run.
        """
        try:
            answer = await self._context.ask("judgement", self._spec.judge_model, text)
        except CallFailed as failure:
            if failure.kind == "fatal":
                raise
            await self._context.lease.warn("diagnosis", f"The judge gave no diagnosis: {failure}")
            return ""
        if answer.seconds is not None:  # else a sibling paid for it
            self._replies.append(answer.reply)
        return answer.reply.text
