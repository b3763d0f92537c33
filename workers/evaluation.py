"""One candidate on one row: the call, the row's objectives, and the score made of them."""

import time
from dataclasses import dataclass

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.store.meter import Call
from evofleet.pipelines.candidates import Candidate
from evofleet.pipelines.examples import Example
from evofleet.pipelines.facts import Outcome
from evofleet.pipelines.judging import read_mark, rubric_request
from evofleet.pipelines.metrics import grade
from evofleet.pipelines.objectives import Unusable, WeightedSum, number, read_result
from evofleet.pipelines.spec import SCORE, Model
from evofleet.pipelines.text import clip
from evofleet.workers.user_calls import reason_of
from evofleet.workers.work import Work

_RUBRIC_TRIES = 2


@dataclass(frozen=True)
class Evaluation:
    outcome: Outcome
    output: str = ""
    feedback: str = ""
    seconds: float | None = None
    cached: bool = False


async def evaluate(work: Work, candidate: Candidate, example: Example) -> Evaluation:
    if model := work.lease.spec.task_model:
        return await _through_model(work, model, candidate, example)
    call = Call("eval")
    await work.meter.reserve(call)
    started = time.monotonic()
    outcome, feedback = await _outcome(work, candidate, example, candidate.text, {})
    await work.meter.answered(call)
    return Evaluation(outcome, feedback=feedback, seconds=time.monotonic() - started)


async def _through_model(
    work: Work, model: Model, candidate: Candidate, example: Example
) -> Evaluation:
    """The cache holds replies and never scores, so an edited metric cannot meet a stale score."""
    model = model.model_copy(update={"params": model.params | candidate.params})
    request = work.request("eval", model, candidate.request(example))
    answer = await work.send(request)
    reply, replied = answer.reply, time.monotonic()
    usage = {"tokens": float(reply.tokens)} | ({} if reply.cost is None else {"cost": reply.cost})
    outcome, feedback = await _outcome(work, candidate, example, reply.text, usage)
    if reply.cut_off and outcome.score != 1:
        feedback = f"{feedback} The reply was cut off at the token limit.".lstrip()
    if answer.seconds is None:
        return Evaluation(outcome, reply.text, feedback, cached=True)
    return Evaluation(outcome, reply.text, feedback, answer.seconds + time.monotonic() - replied)


async def _outcome(
    work: Work, candidate: Candidate, example: Example, text: str, usage: dict[str, float]
) -> tuple[Outcome, str]:
    scoring = work.lease.spec.scoring
    try:
        measured, feedback = await _measure(work, example, text)
        objectives = usage | measured
        ranked_on = {"length": float(candidate.length)} | objectives
        if scoring.function:
            score = number(await work.call(scoring.function, ranked_on))
        else:
            score = WeightedSum(scoring.weights)(ranked_on)
    except Unusable as failure:
        return Outcome(fault="scorer", error=reason_of(failure)), ""
    if len(measured) > 1:
        parts = ", ".join(f"{name} {value:g}" for name, value in measured.items())
        feedback = f"{feedback} ({parts})".lstrip()
    return Outcome(score=score, objectives=objectives), feedback


async def _measure(work: Work, example: Example, text: str) -> tuple[dict[str, float], str]:
    scoring = work.lease.spec.scoring
    if scoring.kind == "builtin":
        score, feedback = grade(scoring.name, text, example.answer or "", scoring.labels)
    elif scoring.kind == "rubric":
        score, feedback = await _by_rubric(work, example, text)
    else:
        return read_result(await work.call(scoring.name, text, example.columns))
    return {SCORE: score}, feedback


async def _by_rubric(work: Work, example: Example, output: str) -> tuple[float, str]:
    """A judge that gives no mark is the provider's failure, and never the candidate's zero."""
    spec = work.lease.spec
    request = rubric_request(spec.scoring.rubric, example, output)
    for attempt in range(_RUBRIC_TRIES):
        verdict = (await work.ask("judgement", spec.judge_model, request, str(attempt))).reply.text
        if mark := read_mark(verdict):
            return mark
    raise CallFailed("rejected", f"the judge gave no mark from 0 to 10: {clip(verdict, 200)!r}")
