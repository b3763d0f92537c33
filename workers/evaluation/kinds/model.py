"""The usual rollout: one call to the task model, whose reply the run's metric grades."""

import time

from evofleet.infra.redaction import redact
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.jinja import BadTemplate
from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.data.tool_calls import Output
from evofleet.pipelines.data.transcripts import Transcript
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS
from evofleet.pipelines.text import clip
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.rollout import Episode, Rollout
from evofleet.workers.evaluation.subprocess.jinja_renderer import request_of

_EMPTY_ADVICE = (
    ", which is scored like any other. If the server is at fault, fix it and start a run with a "
    "new name: this one keeps those scores."
)
_CUT_OFF_ADVICE = " at its token limit. A model that reasons needs a higher max_tokens."
_UNRUN_ADVICE = (
    "Give tool_functions to have its calls run, or the expected calls as the rows' answers."
)


class ModelRollout(Rollout):
    """Sends the task model the request that the candidate makes of a row."""

    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        self.context, self.candidate = context, candidate
        self._own_texts = candidate.fixed_texts()

    async def run(self, example: Example, sample: int) -> Episode:
        began = time.monotonic()
        try:
            messages = await request_of(self.candidate, example, self.context.lease.run.name)
        except BadTemplate as error:
            failure = Unusable(f"the prompt does not render on this row: {error}")
            return Episode(seconds=time.monotonic() - began, grade=failure)
        model = self.context.task_model(self.candidate, example)
        assert model is not None
        return await self.converse(model, messages, example, sample)

    async def converse(
        self, model: Model, messages: list[Message], example: Example, sample: int
    ) -> Episode:
        """Return the episode that begins with these messages."""
        context, transcript = self.context, Transcript({})
        request = context.request("eval", model, messages, str(sample or ""), self._own_texts)
        answer = await context.send(request)
        await self.warn_of_no_answer(model, reply := answer.reply)
        if reply.calling and reply.text.strip():  # the output shows only the text
            transcript.add([], reply.message)
        output, turns = Output.of(reply.message), transcript.turns(redact)
        return Episode(output=output, calls=(answer,), seconds=answer.seconds, turns=turns)

    async def warn_of_no_answer(self, model: Model, reply: Reply) -> None:
        """Warn, once for each cause, of a last reply that holds nothing for the metric."""
        lease, scoring = self.context.lease, self.context.lease.spec.scoring
        if refusal := clip(reply.refusal, 200):
            await lease.warn("refusal", f"{model.name} refused to answer: {refusal!r}")
        elif reply.calling:
            if (
                scoring.traits.built_in
                and not scoring.traits.uses_judge
                and scoring.name != TOOL_CALLS
            ):
                problem = f"{model.name} called a tool, and the metric {scoring.name} grades a text"
                await lease.warn("tool call", f"{problem}. {_UNRUN_ADVICE}")
        elif not reply.text.strip():
            advice = _CUT_OFF_ADVICE if reply.cut_off else _EMPTY_ADVICE
            await lease.warn("empty reply", f"{model.name} gave an empty reply{advice}")
