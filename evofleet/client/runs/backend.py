"""Opens the backend of a run: a fleet, or local mode. Only the processes differ."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cloudpickle

from evofleet.infra.embedded.stack import LocalStack
from evofleet.infra.redis_url import Address
from evofleet.infra.store.connection import Store, ping
from evofleet.pipelines.errors import BadOption

if TYPE_CHECKING:
    from evofleet.client.build.plan import Plan


@dataclass(frozen=True)
class Backend:
    """An open store, and in local mode the processes behind it."""

    store: Store
    stack: LocalStack | None  # None on a fleet


@asynccontextmanager
async def open_backend(redis: str | None, plan: "Plan | None" = None) -> AsyncIterator[Backend]:
    """Connect to a fleet, or start local mode. Without a `plan`, local mode starts only Redis."""
    if redis:
        if plan:
            plan.code.check_importable()
        await ping(Address(redis))
        async with Store.open(Address(redis)) as store:
            yield Backend(store, None)
        return
    stack = LocalStack()
    running = stack.running(plan.name, _services(stack, plan)) if plan else stack.running()
    async with running, Store.open(stack.address) as store:
        yield Backend(store, stack)


def _services(stack: LocalStack, plan: "Plan") -> dict[str, bytes]:
    """Return the pickled arguments of local mode's worker and scheduler, by their modules."""
    addresses = (stack.address, stack.broker(plan.name))
    objects = plan.code.objects | plan.code.extras
    for name, loaded in objects.items():
        try:
            cloudpickle.dumps(loaded)
        except Exception as error:  # pickling runs the user's own classes
            raise BadOption(
                plan.code.options[name],
                f"it runs in a worker process, and cannot be sent there ({error}). Create "
                "clients, locks and connections inside the function, or put it in a module",
            ) from error
    models = [*plan.spec.models("mutate"), *plan.spec.models("evaluate")]
    worker = (*addresses, plan.name, objects, models)
    return {
        "evofleet.workers.process.embedded": cloudpickle.dumps(worker),
        "evofleet.schedulers.service.embedded": cloudpickle.dumps((*addresses, plan.name)),
    }
