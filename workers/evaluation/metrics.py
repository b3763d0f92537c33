"""Applying the run's metric to an output: a built-in one, a rubric, or the user's function."""

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.store.call_accounting import OverBudget
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.messages import text_of
from evofleet.pipelines.data.outcomes import JudgeCheck, Outcome
from evofleet.pipelines.data.tool_calls import Output
from evofleet.pipelines.scoring.judge_marks import tagged_mark
from evofleet.pipelines.scoring.llm_judge import blind_request, read_mark, rubric_request
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.stats.must_pass import passes
from evofleet.pipelines.text import clip
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.builtin import grade_builtin

_RUBRIC_TRIES = 2


async def apply_metric(context: TaskContext, example: Example, output: str) -> object:
    """Return what the metric makes of an output.

    The cache holds replies and never scores, so an edited metric meets no stale score.
    """
    scoring = context.lease.spec.scoring
    if scoring.traits.uses_judge:
        return await _ask_judge(context, rubric_request(scoring.rubric, example, _whole(output)))
    if scoring.traits.built_in:
        try:
            return await grade_builtin(scoring, example, output, context.lease.run.name)
        except Unusable as failure:  # each such row takes seconds, so say why at once
            await context.warn_of(f"The metric {scoring.name}", failure)
            raise
    return await context.call(scoring.name, output, example.columns)


def _whole(output: str) -> str:
    """Return an output for a judge, with any tool calls and results that led to it."""
    if not (isinstance(output, Output) and output.tool_calls):
        return output
    return "\n".join(f"[{each['role']}] {text_of(each)}" for each in output.messages)


async def check_judge(context: TaskContext, example: Example) -> JudgeCheck | None:
    """Have the judge grade the row's logged reply, if it was rated, and compare the two.

    A call that fails or that the budget refuses leaves the row out of the agreement, and costs the
    candidate nothing.
    """
    logged, scoring = example.logged, context.lease.spec.scoring
    if not (scoring.traits.uses_judge and logged and logged.reply and logged.liked is not None):
        return None
    try:
        mark, _ = await _ask_judge(context, blind_request(scoring.rubric, example))
    except (CallFailed, OverBudget) as failure:
        cause = "the budget ran out" if isinstance(failure, OverBudget) else failure
        text = f"The judge could not be checked against every rating: {cause}"
        await context.lease.warn("judge's agreement", text)
        return None
    return JudgeCheck(liked=logged.liked, passed=passes(Outcome(score=mark), scoring))


async def _ask_judge(context: TaskContext, request: str) -> tuple[float, str]:
    """Return the LLM judge's mark and reason under the rubric.

    A judge that gives no mark is the provider's failure, and never the candidate's zero.
    """
    spec = context.lease.spec
    read = tagged_mark if spec.scoring.grading == 1 else read_mark
    for attempt in range(_RUBRIC_TRIES):
        answer = await context.ask("judgement", spec.judge_model, request, str(attempt))
        if mark := read(text := answer.reply.text):
            return mark
    raise CallFailed("rejected", f"the judge gave no mark from 0 to 10: {clip(text, 200)!r}")
