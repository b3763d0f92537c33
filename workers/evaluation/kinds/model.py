"""The usual rollout: one call to the task model, whose reply the run's metric grades."""

import asyncio
import time

from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.jinja import BadTemplate
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import clip
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.rollout import Episode, Rollout
from evofleet.workers.evaluation.subprocess.jinja_renderer import request_of

_EMPTY_ADVICE = (
    ", which is scored like any other. If the server is at fault, fix it and start a run with a "
    "new name: this one keeps those scores."
)
_CUT_OFF_ADVICE = " at its token limit. A model that reasons needs a higher max_tokens."


class ModelRollout(Rollout):
    """Sends the task model the request that the candidate makes of a row."""

    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        model = context.task_model(candidate)
        assert model is not None
        self._context, self._candidate, self._model = context, candidate, model
        self._rendering = asyncio.Lock()  # so that a shard takes one subprocess, not one a row

    async def run(self, example: Example, sample: int) -> Episode:
        context, model = self._context, self._model
        async with self._rendering:
            began = time.monotonic()
            try:
                messages = await request_of(self._candidate, example)
            except BadTemplate as error:
                failure = Unusable(f"the prompt does not render on this row: {error}")
                return Episode(seconds=time.monotonic() - began, grade=failure)
        answer = await context.send(context.request("eval", model, messages, str(sample or "")))
        if refusal := clip(answer.reply.refusal, 200):
            await context.lease.warn("refusal", f"{model.name} refused to answer: {refusal!r}")
        elif not answer.reply.text.strip():
            advice = _CUT_OFF_ADVICE if answer.reply.cut_off else _EMPTY_ADVICE
            await context.lease.warn("empty reply", f"{model.name} gave an empty reply{advice}")
        return Episode(output=answer.reply.text, calls=(answer,), seconds=answer.seconds)
