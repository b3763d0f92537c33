"""The second step: score one candidate on a chunk of rows, all at once."""

import asyncio
from contextlib import nullcontext

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.secrets import redact
from evofleet.infra.store import contents
from evofleet.infra.store.meter import LeaseLost, OverBudget
from evofleet.infra.store.turns import turn
from evofleet.pipelines.examples import Example
from evofleet.pipelines.facts import Outcome, Scored, Trace
from evofleet.pipelines.text import clip
from evofleet.workers.evaluation import Evaluation, Scorer
from evofleet.workers.preflight import check_model, preflight
from evofleet.workers.probe import probe
from evofleet.workers.work import Work

_TRACE_LENGTH = 8000


async def evaluate_shard(work: Work) -> bool:
    lease, job = work.lease, work.lease.job
    await preflight(work, "evaluate")
    if job.probe is not None:
        await probe(work, job.probe)
    (entry,) = await contents.entries(lease.run, lease.candidate)
    candidate = entry.candidate.with_temperature(None) if job.drops_temperature else entry.candidate
    scorer = Scorer(work, candidate)
    if candidate.params and scorer.model:
        await check_model(work, scorer.model)
    done = await contents.outcomes(lease.run, entry.id, job.rows)
    examples = await contents.examples(lease.run, [row for row in job.rows if row not in done])
    serial = lease.spec.evaluating.serial
    async with turn(lease.run.store, lease.spec.scoring.name) if serial else nullcontext():
        await asyncio.gather(*(_score(work, scorer, example) for example in examples))
    return await lease.advance("promote")


async def _score(work: Work, scorer: Scorer, example: Example) -> None:
    """Records the result as it arrives. One row's trouble does not cut the others' calls short."""
    lease = work.lease
    try:
        result = await scorer(example)
    except LeaseLost:
        return
    except OverBudget as refusal:
        await work.starve(refusal)
        return
    except CallFailed as failure:
        if failure.kind == "fatal":
            await lease.fail(str(failure))
            return
        result = Evaluation(Outcome(fault="provider", error=str(failure)))
    scored = Scored(
        candidate=lease.candidate, row=example.id, outcome=result.outcome, seconds=result.seconds
    )
    trace = Trace(
        output=clip(result.output, _TRACE_LENGTH),
        feedback=clip(result.feedback and redact(result.feedback), _TRACE_LENGTH),
        info=result.info,
    )
    await lease.record(scored, trace, hit=result.cached)
