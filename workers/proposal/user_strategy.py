"""Running a strategy that the user wrote."""

import asyncio
import inspect
import reprlib
from concurrent.futures import Future

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.redaction import without_keys
from evofleet.infra.store.call_accounting import LeaseLost, OverBudget
from evofleet.pipelines.config.spec import MOST_CHILDREN
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.strategies.plugin import brief_of
from evofleet.pipelines.strategies.protocol import Ask, FullBrief, NoChild
from evofleet.pipelines.text import trimmed, well_formed
from evofleet.workers.context import TaskContext
from evofleet.workers.user_code.call import call_user
from evofleet.workers.user_code.returned import read_returned


async def run_user_strategy(
    context: TaskContext, name: str, brief: FullBrief, ask: Ask
) -> list[str]:
    """Return the texts that the user's strategy proposes.

    It runs apart from the worker's event loop, as all user code does, and its model calls are
    relayed back to that loop.
    """
    spec, loop = context.lease.spec, asyncio.get_running_loop()
    if name not in spec.plugins:
        raise NoChild(f"the run was resumed without the strategy {name}")
    loaded, model = context.allowlist.load(spec.plugins[name]), spec.reflection_model
    stops: list[Exception] = []  # ours, which hold even if the strategy catches them

    async def ask_here(text: str) -> str:
        try:
            return await ask(well_formed(text))
        except (CallFailed, LeaseLost, OverBudget) as stop:
            stops.append(stop)
            raise

    def relay(text: str) -> Future[str]:
        return asyncio.run_coroutine_threadsafe(ask_here(text), loop)

    def propose() -> object:
        method = (loaded() if isinstance(loaded, type) else loaded).propose
        if inspect.iscoroutinefunction(method):
            return method(brief_of(brief), lambda text: asyncio.wrap_future(relay(text)))
        return method(brief_of(brief), lambda text: relay(text).result())

    seconds = spec.scoring.timeout + (model.timeout if model else 0)
    try:
        return await read_returned(_texts, await call_user(propose, seconds=seconds), seconds)
    except Unusable as failure:
        if stops or isinstance(failure.__cause__, NoChild):
            raise NoChild(str(failure.__cause__)) from None
        raise NoChild(await context.warn_of(f"The strategy {name}", failure)) from failure
    finally:
        if stops:
            raise stops[0]


def _texts(value: object) -> list[str]:
    """Check what a strategy returned, and keep as many of its texts as a proposal may have."""
    if not isinstance(value, list | tuple) or not all(isinstance(text, str) for text in value):
        raise Unusable(f"it returned {reprlib.repr(value)}, not a list of texts")
    if texts := [trimmed(well_formed(without_keys(text))) for text in value if text.strip()]:
        return texts[:MOST_CHILDREN]
    raise NoChild("the strategy proposed nothing")
