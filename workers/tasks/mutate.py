"""The first task of a chain: have a strategy propose children."""

from functools import partial

from evofleet.infra.redaction import redact
from evofleet.infra.store import reads
from evofleet.infra.store.call_accounting import OverBudget
from evofleet.pipelines.data.candidates import Candidate, CandidateRecord
from evofleet.pipelines.data.jinja import BadTemplate
from evofleet.pipelines.data.templates import FORMATS
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.state.jobs import Proposal
from evofleet.pipelines.state.log_entries import Refused
from evofleet.pipelines.strategies import traits_of
from evofleet.pipelines.strategies.children import vet
from evofleet.pipelines.strategies.protocol import NoChild
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.evaluation.subprocess.jinja_renderer import request_of
from evofleet.workers.evaluation.subprocess.run_queues import in_queue_of
from evofleet.workers.proposal.load_inputs import load_brief
from evofleet.workers.proposal.reflection_client import ReflectionClient
from evofleet.workers.proposal.run_strategy import propose
from evofleet.workers.tasks.preflight import preflight

_MOST_COMPARED, _COMPARED_CHARACTERS = 200, 1_000_000  # which bound the time of a comparison


async def mutate(context: TaskContext) -> bool:
    """Propose children, record the valid ones and the refusals, and return whether any is new."""
    lease, job = context.lease, context.lease.job
    proposal = job.proposal
    assert proposal is not None
    await preflight(context, "mutate")
    parents = await reads.candidate_records(lease.run, *proposal.parents)
    quotable = [*proposal.traces, *proposal.borrowed, *proposal.spares]
    quotable += proposal.overview.other_failures if proposal.overview else ()
    quotable += [row for parent in parents for row in parent.quoted]
    sizes = await context.memory.sizes(lease, quotable)
    async with context.memory.holding(lease.run.name, sum(sizes.values())):
        return await _enter_children(context, proposal, parents, list(sizes))


async def _enter_children(
    context: TaskContext, proposal: Proposal, parents: list[CandidateRecord], quotable: list[str]
) -> bool:
    """Run the strategy, and record what it proposes. `quotable` are the rows that it may read."""
    lease, job = context.lease, context.lease.job
    client = ReflectionClient(context, proposal.overview)
    try:
        brief = await load_brief(context, proposal, parents, client)
        children = await propose(context, proposal, brief, client)
    except NoChild as reason:
        refusal = Refused(job=job.id, reason="invalid", detail=_detail(reason))
        return await lease.enter([refusal], client.bill)
    except OverBudget as refusal:
        await context.report_over_budget(refusal)
        return await lease.advance(None)
    shown = await context.texts_of(quotable)
    earlier = await _earlier(context, proposal.strategy, parents[0].candidate)
    given = (job, proposal.strategy, parents, shown, earlier, lease.spec.rules)
    vetted = []
    for child in children:
        check = partial(vet, child, *given)
        parses = child.candidate.syntax == "jinja"  # which takes seconds for a long template
        checked = await in_queue_of(lease.run.name, check) if parses else check()
        vetted.append(await _rendered(context, checked))
    validated = [await _validated(context, child) for child in vetted]
    return await lease.enter(validated, client.bill, client.trace)


async def _earlier(context: TaskContext, strategy: str, parent: Candidate) -> list[Candidate]:
    """Return the candidates that a child must not nearly repeat, if a reflection wrote it.

    They are read after its reply, since requests that were open together agree most often.
    """
    if not traits_of(strategy).reflects:
        return []
    limit = min(_MOST_COMPARED, 1 + _COMPARED_CHARACTERS // (1 + parent.length))
    return [parent, *(each.candidate for each in await context.lease.run.some_candidates(limit))]


async def _rendered(
    context: TaskContext, child: CandidateRecord | Refused
) -> CandidateRecord | Refused:
    """Return the child, or its refusal if it is a template that fails on a row of its minibatch."""
    if isinstance(child, Refused) or child.candidate.syntax not in FORMATS:
        return child
    async for row in context.each_row(child.minibatch):
        try:
            await request_of(child.candidate, row, context.lease.run.name)
        except BadTemplate as error:
            detail, job = _detail(f"it does not render on {row.id}: {error}"), context.lease.job.id
            return Refused(job=job, reason="invalid", detail=detail, change=child.change)
    return child


async def _validated(
    context: TaskContext, child: CandidateRecord | Refused
) -> CandidateRecord | Refused:
    """Pass a child through the user's validators, and return it or its refusal.

    A validator refuses with a reason or with False. One that fails lets nothing through.
    """
    if isinstance(child, Refused):
        return child
    for name in context.lease.spec.rules.validators:
        try:
            verdict = await context.call_and_read(_verdict, name, context.as_given(child.candidate))
        except Unusable as failure:
            verdict = await context.warn_of(f"The validator {name}", failure)
        if verdict is not None:
            detail = _detail(verdict or f"the validator {name} refused it")
            job = context.lease.job.id
            return Refused(job=job, reason="invalid", detail=detail, change=child.change)
    return child


def _verdict(returned: object) -> str | None:
    """Return a validator's reason to refuse, which may be empty, or None if it accepts."""
    if isinstance(returned, str):
        return str(returned) or None
    return None if returned is None or returned else ""


def _detail(reason: object) -> str:
    return clip(well_formed(redact(str(reason))), 1000)
