"""The choice of a model's transport."""

import gc
from importlib import import_module

from evofleet.infra.event_loop import in_thread
from evofleet.infra.models.route import Route
from evofleet.infra.models.transports import openai_http
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.errors import BadInput


def goes_direct(model: Model) -> bool:
    """Return whether the model is called by plain HTTP, and not through litellm.

    Raise `BadInput` if the user asked for the direct transport and it cannot be used.
    """
    if model.transport == "litellm":
        return False
    obstacle = openai_http.obstacle(model)
    if obstacle and model.transport == "direct":
        raise BadInput(f"{model.name} cannot use the direct transport, as {obstacle}")
    return not obstacle and (
        model.transport == "direct" or not openai_http.needs_translation(model)
    )


def load_litellm() -> None:
    """Import the litellm transport with garbage collection paused.

    The import makes a million objects that live for good, and collecting among them is slow.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        import_module("evofleet.infra.models.transports.via_litellm")
    finally:
        if collecting:
            gc.enable()


class Routes:
    """Routes caches each model's route. It belongs to one event loop, as its connections do.

    One that `guards_keys` sends a provider's key to no other host that a run names.
    """

    def __init__(self, *, guards_keys: bool = False) -> None:
        self._guards_keys = guards_keys
        self._known: dict[object, Route] = {}
        self._pool = openai_http.Pool()

    async def of(self, model: Model) -> Route:
        key = (model.name, model.api_base, model.transport, *model.params)
        if key not in self._known:
            self._known[key] = await self._find(model)
        return self._known[key]

    async def _find(self, model: Model) -> Route:
        if goes_direct(model):
            return openai_http.route_of(model, self._pool, guards_keys=self._guards_keys)
        await in_thread(load_litellm)  # leases must be renewed meanwhile
        from evofleet.infra.models.transports import via_litellm

        return await in_thread(lambda: via_litellm.route_of(model, guards_keys=self._guards_keys))
