"""Calling a function of the user's as if it were a model."""

import reprlib
from collections.abc import Callable

from evofleet.infra.models.failures import CallFailed
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.scoring.objectives import Unusable
from evofleet.pipelines.text import well_formed
from evofleet.workers.user_code import dspy_models
from evofleet.workers.user_code.call import call_user, reason_of
from evofleet.workers.user_code.dspy_metering import is_lm

_TOKEN = 4  # characters, as a function reports no usage


def route_to(function: Callable[..., object], model: Model) -> Route:
    """Return a route that sends requests to the function.

    An exception counts as a transient failure and is retried, as most come from the network.
    """

    if is_lm(function):
        return dspy_models.route_of(function)

    async def send(request: Request) -> Reply:
        def call() -> object:
            return function([dict(m) for m in request.messages], **request.model.params)

        try:
            text = await call_user(call, seconds=None)  # the gateway keeps the deadline
        except Unusable as failure:
            raise CallFailed("transient", reason_of(failure), maybe_billed=True) from None
        if not isinstance(text, str):
            problem = f"it returned {reprlib.repr(text)}, and a model must return text"
            raise CallFailed("fatal", problem, maybe_billed=True)
        read, written = request.size // _TOKEN, len(text) // _TOKEN + 1
        cost = model.price and model.price.of(read, written)
        return Reply(text=well_formed(text), tokens=read + written, cost=cost)

    return Route("function", model.name, "", True, send)
