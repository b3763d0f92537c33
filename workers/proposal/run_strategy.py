"""Running a proposal's strategy, on the text or on each of its chosen components."""

import reprlib
from collections.abc import Mapping

from evofleet.infra.event_loop import all_settled
from evofleet.infra.store.calls import Call
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.state.jobs import Proposal
from evofleet.pipelines.strategies import ADAPTER, BUILTINS
from evofleet.pipelines.strategies.components import assembled, focused
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, NoChild
from evofleet.pipelines.text import well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.proposal.user_strategy import run_user_strategy
from evofleet.workers.user_code import gepa_bridge
from evofleet.workers.user_code.call import call_user

_ADAPTER_SECONDS = 600


async def propose(
    context: TaskContext, proposal: Proposal, brief: FullBrief, ask: Ask
) -> list[Candidate]:
    """Return the proposal's children, or raise `NoChild` with the reason that there are none."""
    if proposal.strategy == ADAPTER:
        return [await _by_adapter(context, proposal, brief)]
    if not brief.spec.components:
        return await _children(context, proposal.strategy, brief, ask)
    texts, reasons = dict[str, list[str]](), list[NoChild]()

    async def rewrite(name: str) -> None:
        try:
            children = await _children(context, proposal.strategy, focused(brief, name), ask)
            texts[name] = [child.text for child in children]
        except NoChild as reason:
            reasons.append(reason)

    await all_settled(map(rewrite, proposal.components))
    if reasons and not texts:
        raise reasons[0]
    taken = {name: brief.mates[0].components[name] for name in proposal.taken}
    return assembled(brief.parent.with_components(taken), texts)


async def _children(
    context: TaskContext, strategy: str, brief: FullBrief, ask: Ask
) -> list[Candidate]:
    """Run a built-in strategy or the user's on one text."""
    if builtin := BUILTINS.get(strategy):
        proposed = await builtin.strategy.propose(brief, ask)
    else:
        proposed = await run_user_strategy(context, strategy, brief, ask)
    return [c if isinstance(c, Candidate) else brief.parent.with_text(c) for c in proposed]


async def _by_adapter(context: TaskContext, proposal: Proposal, brief: FullBrief) -> Candidate:
    """Return the child that a GEPA adapter's `propose_new_texts` makes.

    The adapter calls a model of its own, so it takes a slot and counts as a reflection, at no cost
    that we can see.
    """
    adapter, own = context.allowlist.load(brief.spec.scoring.name), brief.parent.components
    given = (adapter, own, proposal.components, [case.info for case in brief.cases])
    await context.meter.reserve(call := Call("reflection"))
    try:
        texts = await call_user(gepa_bridge.propose, *given, seconds=_ADAPTER_SECONDS)
        if not (isinstance(texts, Mapping) and texts.keys() <= own.keys()):
            raise Unusable(f"it returned {reprlib.repr(texts)}, not texts by component")
    except Unusable as failure:
        await context.meter.answered(call)
        raise NoChild(
            await context.warn_of("The adapter's propose_new_texts", failure)
        ) from failure
    await context.meter.answered(call)
    return brief.parent.with_components({name: well_formed(str(t)) for name, t in texts.items()})
