"""The second step: score one candidate on a chunk of rows, all at once."""

import asyncio
import time
from dataclasses import dataclass

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.secrets import redact
from evofleet.infra.store import contents
from evofleet.infra.store.meter import Call, LeaseLost, OverBudget
from evofleet.pipelines.candidates import Candidate
from evofleet.pipelines.examples import Example
from evofleet.pipelines.facts import Outcome, Scored, Trace
from evofleet.pipelines.metrics import grade
from evofleet.pipelines.spec import Model
from evofleet.pipelines.text import clip
from evofleet.workers.preflight import preflight
from evofleet.workers.user_scores import user_score
from evofleet.workers.work import Work

_TRACE_LENGTH = 8000


@dataclass(frozen=True)
class _Evaluation:
    outcome: Outcome
    output: str = ""
    feedback: str = ""
    seconds: float | None = None
    cached: bool = False


async def evaluate_shard(work: Work) -> bool:
    lease = work.lease
    await preflight(work)
    (entry,) = await contents.entries(lease.run, lease.candidate)
    done = await contents.outcomes(lease.run, entry.id, lease.job.rows)
    examples = await contents.examples(lease.run, [r for r in lease.job.rows if r not in done])
    await asyncio.gather(*(_evaluate(work, entry.candidate, example) for example in examples))
    return await lease.advance("promote")


async def _evaluate(work: Work, candidate: Candidate, example: Example) -> None:
    """Records the result as it arrives. One row's trouble does not cut the others' calls short."""
    lease, model = work.lease, work.lease.spec.task_model
    try:
        if model:
            result = await _through_model(work, model, candidate, example)
        else:
            result = await _through_evaluator(work, candidate, example)
    except LeaseLost:
        return
    except OverBudget as refusal:
        await work.starve(refusal, "eval")
        return
    except CallFailed as failure:
        if failure.kind == "fatal":
            await lease.fail(str(failure))
            return
        result = _Evaluation(Outcome(fault="provider", error=str(failure)))
    scored = Scored(
        candidate=lease.candidate, row=example.id, outcome=result.outcome, seconds=result.seconds
    )
    trace = Trace(
        output=clip(result.output, _TRACE_LENGTH),
        feedback=clip(result.feedback and redact(result.feedback), _TRACE_LENGTH),
    )
    await lease.record(scored, trace, hit=result.cached)


async def _through_model(
    work: Work, model: Model, candidate: Candidate, example: Example
) -> _Evaluation:
    """The cache holds replies and never scores, so an edited metric cannot meet a stale score."""
    scoring = work.lease.spec.scoring
    model = model.model_copy(update={"params": model.params | candidate.params})
    request = work.request("eval", model, candidate.request(example))
    answer = await work.gateway.ask(request, work.meter)
    output = answer.reply.text
    if scoring.kind == "builtin":
        score, feedback = grade(scoring.name, output, example.answer or "", scoring.labels)
        outcome = Outcome(score=score)
    else:
        metric = work.trust.function(scoring.name)
        outcome, feedback = await user_score(metric, output, example.columns, scoring.timeout)
    if answer.reply.cut_off and outcome.score != 1:
        feedback = f"{feedback} The reply was cut off at the token limit.".lstrip()
    return _Evaluation(outcome, output, feedback, answer.seconds, cached=answer.seconds is None)


async def _through_evaluator(work: Work, candidate: Candidate, example: Example) -> _Evaluation:
    scoring, call = work.lease.spec.scoring, Call("eval")
    evaluator = work.trust.function(scoring.name)
    await work.meter.reserve(call)
    started = time.monotonic()
    outcome, feedback = await user_score(
        evaluator, candidate.text, example.columns, scoring.timeout
    )
    await work.meter.answered(call)
    return _Evaluation(outcome, feedback=feedback, seconds=time.monotonic() - started)
