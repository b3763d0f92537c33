"""The second task of a chain: score one candidate on a chunk of rows."""

import asyncio
from contextlib import nullcontext

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.redaction import redact
from evofleet.infra.store import reads
from evofleet.infra.store.call_accounting import LeaseLost, OverBudget
from evofleet.pipelines.data.examples import Example
from evofleet.pipelines.data.outcomes import Outcome, Trace
from evofleet.pipelines.scoring.classes import class_marks
from evofleet.pipelines.state.log_entries import Scored
from evofleet.pipelines.text import clip
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.kinds import rollout_kind
from evofleet.workers.evaluation.scorer import Evaluation, Scorer
from evofleet.workers.row_memory import pieces
from evofleet.workers.tasks.preflight import check_model, preflight
from evofleet.workers.tasks.temperature_probe import probe

_TRACE_LENGTH = 8000


async def evaluate_shard(context: TaskContext) -> bool:
    """Score, concurrently, those of the job's rows that have no outcome yet or are due a retry."""
    lease, job = context.lease, context.lease.job
    make_rollout = rollout_kind(lease.spec.scoring)
    await preflight(context, "evaluate")
    if job.probe is not None:
        await probe(context, job.probe)
    (record,) = await reads.candidate_records(lease.run, lease.candidate)
    candidate = (
        record.candidate.with_temperature(None) if job.drops_temperature else record.candidate
    )
    scorer = Scorer(context, candidate, make_rollout(context, candidate), record)
    if candidate.params and (model := context.task_model(candidate)):
        await check_model(context, model)
    done = await reads.outcomes(lease.run, record.id, job.rows)
    due = [row for row in job.rows if row not in done or done[row].is_due(job.retry)]
    # Each sample of a row builds a request of its own, which holds the candidate too.
    beside = candidate.length + sum(len(example.row) for example in candidate.examples)
    stored, samples = await context.memory.sizes(lease, due), lease.spec.evaluating.samples
    groups = pieces({row: samples * (size + beside) for row, size in stored.items()})
    serial = lease.spec.evaluating.serial
    async with lease.run.serial_lock(lease.spec.scoring.name) if serial else nullcontext():
        await asyncio.gather(*(_score_rows(context, scorer, *group) for group in groups))
    has_more = job.rung is not None or job.migrates(lease.spec.search)
    return await lease.advance("promote" if has_more else None)


async def _score_rows(context: TaskContext, scorer: Scorer, rows: list[str], size: int) -> None:
    """Load and score these rows, once the process has room for them."""
    async with context.memory.holding(context.lease.run.name, size):
        examples = await reads.examples(context.lease.run, rows)
        await asyncio.gather(*(_score(context, scorer, example) for example in examples))


async def _score(context: TaskContext, scorer: Scorer, example: Example) -> None:
    """Score one row and record the result at once. Its failure cancels no other row's calls."""
    lease = context.lease
    try:
        result = await scorer(example)
    except LeaseLost:
        return
    except OverBudget as refusal:
        await context.report_over_budget(refusal)
        return
    except CallFailed as failure:
        # A retry's rows have all failed before, so their failure does not show a provider is down.
        if failure.kind == "fatal" and not lease.job.retry:
            await lease.fail(redact(str(failure)))
            return
        refused = failure.kind in ("rejected", "filtered", "too_long")
        result = Evaluation(Outcome(fault="provider", error=redact(str(failure)), refused=refused))
    marks: dict[str, object] = {"retry": lease.job.retry, "copy_of": example.copy_of}
    marks |= class_marks(lease.spec, example, result.outcome, result.output)
    outcome = result.outcome.model_copy(update=marks)
    scored = Scored(
        candidate=lease.candidate, row=example.id, outcome=outcome, seconds=result.seconds
    )
    trace = Trace(
        output=clip(result.output, _TRACE_LENGTH),
        feedback=clip(result.feedback and redact(result.feedback), _TRACE_LENGTH),
        info=result.info,
        episode=result.turns,
    )
    await lease.record(scored, trace, hit=result.cached, within=context.meter.slack)
