"""One candidate on one row: the calls, the row's objectives, and the score made of them."""

import asyncio
import json
import time
from collections.abc import Awaitable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from statistics import fmean

from evofleet.infra.event_loop import all_settled
from evofleet.infra.models.failures import CallFailed
from evofleet.infra.redaction import redact
from evofleet.infra.store.call_accounting import Call
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.errors import NoScore
from evofleet.pipelines.scoring.llm_judge import read_mark, rubric_request
from evofleet.pipelines.scoring.metrics import grade
from evofleet.pipelines.scoring.objectives import Unusable, WeightedSum, number, read_result
from evofleet.pipelines.scoring.side_info import as_feedback, bounded
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.kinds.function import BATCHED, Evaluator
from evofleet.workers.user_code.call import reason_of
from evofleet.workers.user_code.stdout_capture import CapturedOutput

_RUBRIC_TRIES = 2
_EMPTY_ADVICE = (
    ", which is scored like any other. If the server is at fault, mend it and start a run with a "
    "new name: this one keeps those scores."
)
_CUT_OFF_ADVICE = " at its token limit. A model that reasons needs a higher max_tokens."


@dataclass(frozen=True)
class Evaluation:
    outcome: Outcome
    output: str = ""
    feedback: str = ""
    info: str = ""
    seconds: float | None = None
    cached: bool = False


class Scorer:
    def __init__(self, context: TaskContext, candidate: Candidate) -> None:
        self._context, self._spec, self._candidate = context, context.lease.spec, candidate
        self._evaluator, model = Evaluator(context, candidate), self._spec.task_model
        self.model = model and model.model_copy(update={"params": model.params | candidate.params})
        one_by_one = self._spec.evaluating.serial and self._spec.scoring.kind not in BATCHED
        self._alone = asyncio.Lock() if one_by_one else nullcontext()

    async def __call__(self, example: Example) -> Evaluation:
        if (samples := self._spec.evaluating.samples) == 1:
            return await self._sample(example, 0)
        return _mean(await all_settled(self._sample(example, each) for each in range(samples)))

    async def _sample(self, example: Example, sample: int) -> Evaluation:
        if self.model:
            return await self._through_model(self.model, example, sample)
        call, printed = Call("eval"), CapturedOutput()
        async with self._alone:
            await self._context.meter.reserve(call)
            started = time.monotonic()
            try:
                result = await self._scored(self._evaluator(example, printed), {})
            except CallFailed:
                await self._context.meter.answered(call)
                raise
            await self._context.meter.answered(call, seconds=time.monotonic() - started)
        said = printed.text.strip() and f"It printed: {well_formed(printed.text.strip())}"
        feedback = "\n".join(filter(None, (result.feedback, said)))
        return replace(result, feedback=feedback, seconds=time.monotonic() - started)

    async def _through_model(self, model: Model, example: Example, sample: int) -> Evaluation:
        """The cache holds replies and never scores, so an edited metric meets no stale score."""
        messages = self._candidate.request(example)
        answer = await self._context.send(
            self._context.request("eval", model, messages, str(sample or ""))
        )
        reply, replied = answer.reply, time.monotonic()
        if not reply.text.strip():
            advice = _CUT_OFF_ADVICE if reply.cut_off else _EMPTY_ADVICE
            await self._context.lease.warn(
                "empty reply", f"{model.name} gave an empty reply{advice}"
            )
        usage = {"tokens": float(reply.tokens)} | (
            {} if reply.cost is None else {"cost": reply.cost}
        )
        result = await self._scored(self._measure(example, reply.text), usage)
        feedback = result.feedback
        if reply.cut_off and result.outcome.score != 1:
            feedback = f"{feedback} The reply was cut off at the token limit.".lstrip()
        seconds = answer.seconds and answer.seconds + time.monotonic() - replied
        return Evaluation(
            result.outcome, reply.text, feedback, result.info, seconds, seconds is None
        )

    async def _scored(self, returned: Awaitable[object], usage: dict[str, float]) -> Evaluation:
        scoring = self._spec.scoring
        try:
            measured, info = read_result(await returned)
            objectives = usage | measured
            ranked_on = {"length": float(self._candidate.length)} | objectives
            if scoring.function:
                score = number(await self._context.call(scoring.function, ranked_on))
            else:
                score = WeightedSum(scoring.weights)(ranked_on)
        except (Unusable, NoScore) as failure:
            if excuse := next(
                (e for e in (failure, failure.__cause__) if type(e) is NoScore), None
            ):
                return Evaluation(Outcome(fault="provider", error=reason_of(excuse) or "no score"))
            return Evaluation(Outcome(fault="scorer", error=reason_of(failure)))
        table = bounded(info, redact) if isinstance(info, Mapping) else {}
        text = "" if info is None or isinstance(info, Mapping) else well_formed(str(info))
        feedback = text or as_feedback(table, without=self._spec.components)
        if len(measured) > 1:
            parts = ", ".join(f"{name} {value:g}" for name, value in measured.items())
            feedback = f"{feedback} ({parts})".lstrip()
        outcome = Outcome(score=score, objectives=objectives)
        return Evaluation(outcome, feedback=feedback, info=json.dumps(table) if table else "")

    async def _measure(self, example: Example, text: str) -> object:
        scoring = self._spec.scoring
        if scoring.kind == "builtin":
            return grade(
                scoring.name, text, scoring.json_schema or example.answer or "", scoring.labels
            )
        if scoring.kind == "rubric":
            return await _by_rubric(self._context, example, text)
        return await self._context.call(scoring.name, text, example.columns)


def _mean(samples: list[Evaluation]) -> Evaluation:
    """With the trace of the worst, which has the most to teach. One that failed fails the row."""
    if failed := [each for each in samples if each.outcome.score is None]:
        return max(failed, key=lambda each: each.outcome.fault == "scorer")
    outcomes = [each.outcome for each in samples]
    shared = [
        name for name in outcomes[0].objectives if all(name in o.objectives for o in outcomes)
    ]
    outcome = Outcome(
        score=fmean(each.score or 0 for each in outcomes),
        objectives={name: fmean(each.objectives[name] for each in outcomes) for name in shared},
    )
    timed = [each.seconds for each in samples if each.seconds is not None]
    worst = min(samples, key=lambda each: each.outcome.score or 0)
    return replace(
        worst, outcome=outcome, seconds=fmean(timed) if timed else None, cached=not timed
    )


async def _by_rubric(context: TaskContext, example: Example, output: str) -> tuple[float, str]:
    """A judge that gives no mark is the provider's failure, and never the candidate's zero."""
    spec = context.lease.spec
    request = rubric_request(spec.scoring.rubric, example, output)
    for attempt in range(_RUBRIC_TRIES):
        verdict = (
            await context.ask("judgement", spec.judge_model, request, str(attempt))
        ).reply.text
        if mark := read_mark(verdict):
            return mark
    raise CallFailed("rejected", f"the judge gave no mark from 0 to 10: {clip(verdict, 200)!r}")
