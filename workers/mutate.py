"""The first step: have a strategy propose children, and enter those that may run."""

from functools import partial
from random import Random

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.store import contents
from evofleet.infra.store.meter import OverBudget
from evofleet.pipelines.candidates import Entry
from evofleet.pipelines.children import vet
from evofleet.pipelines.facts import Refused
from evofleet.pipelines.jobs import Proposal
from evofleet.pipelines.strategies import STRATEGIES
from evofleet.pipelines.strategies.protocol import Brief, Case, NoChild, RequestTooLong
from evofleet.workers.preflight import preflight
from evofleet.workers.work import Work


async def mutate(work: Work) -> bool:
    lease, job = work.lease, work.lease.job
    assert job.proposal is not None
    await preflight(work)
    parents = await contents.entries(lease.run, *job.proposal.parents)
    brief = await _brief(work, job.proposal, parents)
    strategy = job.proposal.strategy
    try:
        children = await STRATEGIES[strategy].propose(brief, partial(_ask, work))
    except NoChild as reason:
        return await lease.enter([Refused(job=job.id, reason="invalid", detail=str(reason))])
    except OverBudget as refusal:
        await work.starve(refusal, "reflection")
        return await lease.advance(None)
    quotable = dict.fromkeys([*job.proposal.traces, *(r for p in parents for r in p.quoted)])
    shown = await contents.examples(lease.run, list(quotable))
    rules = lease.spec.rules
    return await lease.enter(vet(child, job, strategy, parents, shown, rules) for child in children)


async def _brief(work: Work, proposal: Proposal, parents: list[Entry]) -> Brief:
    lease, run, parent = work.lease, work.lease.run, parents[0]
    outcomes = await contents.outcomes(run, parent.id, proposal.traces)
    traces = await contents.traces(run, parent.id, proposal.traces)
    examples = await contents.examples(run, proposal.traces)
    return Brief(
        spec=lease.spec,
        parent=parent.candidate,
        mates=[mate.candidate for mate in parents[1:]],
        cases=[Case(example, outcomes[example.id], traces[example.id]) for example in examples],
        spares=await contents.examples(run, proposal.spares),
        history=proposal.history,
        rng=Random(_sample(work)),
    )


async def _ask(work: Work, text: str) -> str:
    model = work.lease.spec.reflection_model
    assert model is not None
    request = work.request("reflection", model, [{"role": "user", "content": text}], _sample(work))
    try:
        reply = (await work.gateway.ask(request, work.meter)).reply
    except CallFailed as failure:
        if failure.kind == "too_long":
            raise RequestTooLong(str(failure)) from failure
        # Its requests differ only in their text, so a setting that fails one will fail them all.
        if failure.kind in ("fatal", "rejected"):
            raise
        raise NoChild(str(failure)) from failure
    if reply.cut_off:
        raise NoChild("the reply was cut off at the reflection model's max_tokens")
    return reply.text


def _sample(work: Work) -> str:
    """The same for a job that is repeated, so that it finds its reply in the cache."""
    return f"{work.lease.spec.search.random_seed}/{work.lease.job.id}"
