"""Running a proposal's strategy, on the text or on each of its chosen components."""

import reprlib
from collections.abc import Mapping

from evofleet.infra.event_loop import all_settled
from evofleet.infra.redaction import without_keys
from evofleet.infra.store.calls import Call
from evofleet.pipelines.data.candidates import Candidate
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.state.jobs import Proposal
from evofleet.pipelines.strategies import ADAPTER, BUILTINS, traits_of
from evofleet.pipelines.strategies.components import assembled, focused, in_use
from evofleet.pipelines.strategies.protocol import Child, FullBrief, NoChild
from evofleet.pipelines.text import well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.proposal.load_inputs import with_summaries
from evofleet.workers.proposal.reflection_client import ReflectionClient
from evofleet.workers.proposal.user_strategy import run_user_strategy
from evofleet.workers.user_code import gepa_bridge
from evofleet.workers.user_code.call import call_user
from evofleet.workers.user_code.returned import read_returned

_ADAPTER_SECONDS = 600


async def propose(
    context: TaskContext, proposal: Proposal, brief: FullBrief, client: ReflectionClient
) -> list[Child]:
    """Return the proposal's children, or raise `NoChild` with the reason that there are none."""
    if proposal.strategy == ADAPTER:
        return [Child(await _by_adapter(context, proposal, brief))]
    takes = traits_of(proposal.strategy).components
    if not brief.spec.components or takes == "together":
        return await _children(context, proposal, brief, client)
    written, reasons = dict[str, list[Child]](), list[NoChild]()

    async def rewrite(name: str) -> None:
        try:
            written[name] = await _children(context, proposal, focused(brief, name), client)
        except NoChild as reason:
            reasons.append(reason)

    names = in_use(brief, proposal.components) if takes == "in_turn" else proposal.components
    await all_settled(map(rewrite, names))
    if reasons and not written:
        raise reasons[0]
    taken = {name: brief.mates[0].components[name] for name in proposal.taken}
    return assembled(brief.parent.with_components(taken), written)


async def _children(
    context: TaskContext, proposal: Proposal, brief: FullBrief, client: ReflectionClient
) -> list[Child]:
    """Run a built-in strategy or the user's on one text."""
    if proposal.overview and proposal.overview.summarised:
        brief = await with_summaries(brief, client)
    if builtin := BUILTINS.get(proposal.strategy):
        proposed = await builtin.strategy.propose(brief, client.ask)
    else:
        proposed = await run_user_strategy(context, proposal.strategy, brief, client.ask)
    given = (brief.parent.with_text(each) if isinstance(each, str) else each for each in proposed)
    return [each if isinstance(each, Child) else Child(each) for each in given]


async def _by_adapter(context: TaskContext, proposal: Proposal, brief: FullBrief) -> Candidate:
    """Return the child that a GEPA adapter's `propose_new_texts` makes.

    The adapter calls a model of its own, so it takes a slot and counts as a reflection, at no cost
    that we can see.
    """
    adapter, own = context.allowlist.load(brief.spec.scoring.name), brief.parent.components
    given = (adapter, own, proposal.components, [case.info for case in brief.cases])
    await context.meter.reserve(call := Call("reflection"))

    def read(texts: object) -> dict[str, str]:
        if not (isinstance(texts, Mapping) and texts.keys() <= own.keys()):
            raise Unusable(f"it returned {reprlib.repr(texts)}, not texts by component")
        return {name: well_formed(without_keys(str(text))) for name, text in texts.items()}

    try:
        returned = await call_user(gepa_bridge.propose, *given, seconds=_ADAPTER_SECONDS)
        texts = await read_returned(read, returned, _ADAPTER_SECONDS)
    except Unusable as failure:
        await context.meter.answered(call)
        raise NoChild(
            await context.warn_of("The adapter's propose_new_texts", failure)
        ) from failure
    await context.meter.answered(call)
    return brief.parent.with_components(texts)
