"""The `promote` task: ask the run's evaluation policy for a verdict, and record it.

Every chunk's chain passes here, so the last chunk in is the fan-in.
"""

from statistics import fmean

from evofleet.infra.store import reads
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.data.candidates import CandidateRecord
from evofleet.pipelines.data.outcomes import Outcome
from evofleet.pipelines.scoring.metric_selection import fitting_metric
from evofleet.pipelines.scoring.tool_call_metric import TOOL_CALLS
from evofleet.pipelines.state.rungs import rung_rows
from evofleet.pipelines.stats.score_range import ScoreRange
from evofleet.pipelines.text import clip
from evofleet.schedulers.promotion.policy import Evidence
from evofleet.schedulers.promotion.registry import policy_of
from evofleet.workers.context import TaskContext

_NEAR_ZERO, _MOST_REGRADED = 0.15, 20


async def promote(context: TaskContext) -> bool:
    """Promote, prune or archive the job's candidate if its rung is decided."""
    lease = context.lease
    if lease.job.rung is not None:
        await _decide(context, lease.job.rung)
    return await lease.advance("migrate" if lease.job.migrates(lease.spec.search) else None)


async def _decide(context: TaskContext, rung: int) -> None:
    lease = context.lease
    run, job, spec = lease.run, lease.job, lease.spec
    (record,) = await reads.candidate_records(run, lease.candidate)
    rows = rung_rows(record, rung, spec.sizes)
    # Reading a large rung after each chunk would take quadratic time. Where this puts off a
    # verdict that is due, the scheduler asks for it with a job that has no rows.
    if job.rows and not await reads.outcomes(run, record.id, rows[-1:]):
        return
    outcomes = await reads.outcomes(run, record.id, rows)
    theirs = await reads.outcomes(run, job.threshold.against, rows) if job.threshold else {}
    evidence = Evidence(spec, record.id, rung, rows, outcomes, job.threshold, theirs)
    decided = policy_of(spec).verdict(evidence)
    if decided is None:
        return
    scores = [outcome.score for outcome in outcomes.values() if outcome.score is not None]
    answered = [row for row, outcome in outcomes.items() if outcome.fault != "provider"]
    quality = fmean(
        ScoreRange().including(min(scores, default=0)).values(outcomes, answered) or [0]
    )
    users_own = not record.parents and record.candidate.text
    if users_own and scores:
        await _warn_of_unread_answers(context, record, outcomes)
        if decided.verdict == "archived" and not any(scores):
            await _warn_of_zero(lease, record, outcomes)
    await lease.decide(decided, quality, record.islands)


async def _warn_of_unread_answers(
    context: TaskContext, seed: CandidateRecord, outcomes: dict[str, Outcome]
) -> None:
    """Warn if a seed scores near 0 while another metric finds the answers in its replies."""
    lease, scoring = context.lease, context.lease.spec.scoring
    own = {row: each.own_score for row, each in outcomes.items() if each.own_score is not None}
    mean = fmean(own.values())
    reads_answers = not (scoring.is_evaluator or scoring.traits.uses_judge)
    if not reads_answers or scoring.name == TOOL_CALLS or not 0 <= mean <= _NEAR_ZERO:
        return
    rows = sorted(own, key=own.__getitem__)[:_MOST_REGRADED]
    traces = await reads.traces(lease.run, seed.id, rows)
    examples = await context.texts_of(rows)
    cases = [(each, traces[each.id].output) for each in examples if each.answer]
    if not cases or not (fit := fitting_metric(cases)):
        return
    metric, places = fit
    if metric == scoring.name:  # the run is graded as an older release graded
        return
    example, reply = cases[places[0]]
    await lease.warn(
        "zero",
        f"The seed scores {mean:.2g} with the metric {scoring.name}, but {len(places)} of "
        f"{len(cases)} replies hold the expected answer. One is {clip(reply, 200)!r}, for "
        f"{clip(example.answer or '', 80)!r}. The metric {metric} would count them as right.",
    )


async def _warn_of_zero(lease: Lease, seed: CandidateRecord, outcomes: dict[str, Outcome]) -> None:
    """Warn that a seed scores 0, which is more often a wrong metric or column than the prompt."""
    row = next(row for row, outcome in outcomes.items() if outcome.score is not None)
    (example,) = await reads.examples(lease.run, [row])
    trace = (await reads.traces(lease.run, seed.id, [row]))[row]
    shown = {
        "input": example.input,
        "output": trace.output if lease.spec.prompted_model else None,
        "expected": example.answer,
        "feedback": trace.feedback or None,
    }
    case = ", ".join(f"{k} {clip(text, 200)!r}" for k, text in shown.items() if text is not None)
    metric = lease.spec.scoring.name
    text = f"The seed scores 0 on val with the metric {metric}. One row: {case}."
    await lease.warn("zero", text)
