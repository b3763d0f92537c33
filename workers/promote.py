"""The third step: apply the gate. Every chunk's chain passes here, so the last in is the fan-in."""

from statistics import fmean

from evofleet.infra.store import contents
from evofleet.infra.store.leases import Lease
from evofleet.pipelines.candidates import Entry
from evofleet.pipelines.facts import Outcome
from evofleet.pipelines.members import Scale
from evofleet.pipelines.rungs import rung_rows
from evofleet.pipelines.text import clip
from evofleet.schedulers import gate
from evofleet.workers.work import Work


async def promote(work: Work) -> bool:
    lease = work.lease
    if lease.job.rung is not None:
        await _judge(lease, lease.job.rung)
    return await lease.advance("migrate")


async def _judge(lease: Lease, rung: int) -> None:
    run, job, spec = lease.run, lease.job, lease.spec
    (entry,) = await contents.entries(run, lease.candidate)
    rows = rung_rows(entry, rung, spec.sizes)
    # Reading a large rung after each chunk would take quadratic time. Where this puts off a
    # verdict that is due, the scheduler asks for it with a job that has no rows.
    if job.rows and not await contents.outcomes(run, entry.id, rows[-1:]):
        return
    outcomes = await contents.outcomes(run, entry.id, rows)
    theirs = await contents.outcomes(run, job.bar.against, rows) if job.bar else {}
    judged = gate.verdict(entry.id, rung, rows, outcomes, job.bar, theirs, spec)
    if judged is None:
        return
    scores = [outcome.score for outcome in outcomes.values() if outcome.score is not None]
    quality = fmean(Scale().including(min(scores, default=0)).values(outcomes, outcomes))
    users_own = not entry.parents and entry.candidate.text
    if users_own and judged.verdict == "archived" and scores and not any(scores):
        await _warn_of_zero(lease, entry, outcomes)
    await lease.judge(judged, quality, entry.islands)


async def _warn_of_zero(lease: Lease, seed: Entry, outcomes: dict[str, Outcome]) -> None:
    """It is more often a wrong metric or column than a hopeless prompt."""
    row = next(row for row, outcome in outcomes.items() if outcome.score is not None)
    (example,) = await contents.examples(lease.run, [row])
    trace = (await contents.traces(lease.run, seed.id, [row]))[row]
    shown = {
        "input": example.input,
        "output": trace.output if lease.spec.task_model else None,
        "expected": example.answer,
        "feedback": trace.feedback or None,
    }
    case = ", ".join(f"{k} {clip(text, 200)!r}" for k, text in shown.items() if text is not None)
    metric = lease.spec.scoring.name
    text = f"The seed scores 0 on val with the metric {metric}. One row: {case}."
    await lease.warn("zero", text)
