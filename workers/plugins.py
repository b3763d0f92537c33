"""Running a strategy that the user wrote."""

import asyncio
import reprlib

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.store.meter import LeaseLost, OverBudget
from evofleet.pipelines.candidates import Candidate
from evofleet.pipelines.objectives import Unusable
from evofleet.pipelines.spec import MOST_CHILDREN
from evofleet.pipelines.strategies.protocol import Ask, Brief, NoChild
from evofleet.pipelines.text import well_formed
from evofleet.workers.user_calls import call_user
from evofleet.workers.work import Work


async def propose_by_plugin(work: Work, name: str, brief: Brief, ask: Ask) -> list[Candidate]:
    """It runs apart from our loop, as all user code does, and its calls come back to it."""
    spec, loop = work.lease.spec, asyncio.get_running_loop()
    loaded, model = work.trust.load(spec.plugins[name]), spec.reflection_model
    stops: list[Exception] = []  # ours, which hold even if the strategy catches them

    async def ask_here(text: str) -> str:
        try:
            return await ask(well_formed(text))
        except (CallFailed, LeaseLost, OverBudget) as stop:
            stops.append(stop)
            raise

    async def relay(text: str) -> str:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(ask_here(text), loop))

    def propose() -> object:
        return (loaded() if isinstance(loaded, type) else loaded).propose(brief, relay)

    seconds = spec.scoring.timeout + (model.timeout if model else 0)
    try:
        return _children(await call_user(propose, seconds=seconds), brief.parent)
    except Unusable as failure:
        if stops or isinstance(failure.__cause__, NoChild):
            raise NoChild(str(failure.__cause__)) from None
        raise NoChild(await work.warn_of(f"the strategy {name}", failure)) from failure
    finally:
        if stops:
            raise stops[0]


def _children(value: object, parent: Candidate) -> list[Candidate]:
    if not isinstance(value, list | tuple) or not all(
        isinstance(c, str | Candidate) for c in value
    ):
        raise Unusable(f"it returned {reprlib.repr(value)}, not a list of texts or candidates")
    children = [
        child if isinstance(child, Candidate) else parent.with_text(well_formed(child).strip())
        for child in value[:MOST_CHILDREN]
    ]
    if not any(child.text for child in children):
        raise NoChild("the strategy proposed nothing")
    return [child for child in children if child.text]
