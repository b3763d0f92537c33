"""The first step: have a strategy propose children, and enter those that may run."""

from evofleet.infra.secrets import redact
from evofleet.infra.store import contents
from evofleet.infra.store.meter import OverBudget
from evofleet.pipelines.candidates import Entry
from evofleet.pipelines.children import vet
from evofleet.pipelines.facts import Refused
from evofleet.pipelines.objectives import Unusable
from evofleet.pipelines.strategies.protocol import NoChild
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.briefs import brief_for
from evofleet.workers.preflight import preflight
from evofleet.workers.proposing import propose
from evofleet.workers.reflector import Reflector
from evofleet.workers.work import Work


async def mutate(work: Work) -> bool:
    lease, job, reflector = work.lease, work.lease.job, Reflector(work)
    proposal = job.proposal
    assert proposal is not None
    await preflight(work, "mutate")
    parents = await contents.entries(lease.run, *proposal.parents)
    try:
        brief = await brief_for(work, proposal, parents, reflector)
        children = await propose(work, proposal, brief, reflector.ask)
    except NoChild as reason:
        refusal = Refused(job=job.id, reason="invalid", detail=_detail(reason))
        return await lease.enter([refusal], reflector.bill)
    except OverBudget as refusal:
        await work.starve(refusal)
        return await lease.advance(None)
    quotable = [*proposal.traces, *proposal.borrowed, *proposal.spares]
    quotable += [row for parent in parents for row in parent.quoted]
    shown = await contents.examples(lease.run, list(dict.fromkeys(quotable)))
    vetted = (vet(c, job, proposal.strategy, parents, shown, lease.spec.rules) for c in children)
    return await lease.enter([await _validated(work, child) for child in vetted], reflector.bill)


async def _validated(work: Work, child: Entry | Refused) -> Entry | Refused:
    """A validator refuses with a reason or with False. One that fails lets nothing through."""
    if isinstance(child, Refused):
        return child
    for name in work.lease.spec.rules.validators:
        try:
            verdict = await work.call(name, work.as_given(child.candidate))
        except Unusable as failure:
            verdict = await work.warn_of(f"The validator {name}", failure)
        if verdict if isinstance(verdict, str) else not (verdict is None or verdict):
            detail = _detail(verdict or f"the validator {name} refused it")
            job = work.lease.job.id
            return Refused(job=job, reason="invalid", detail=detail, change=child.change)
    return child


def _detail(reason: object) -> str:
    return clip(well_formed(redact(str(reason))), 1000)
