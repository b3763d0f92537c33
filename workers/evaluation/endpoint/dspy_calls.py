"""The calls of DSPy's own models. Each is metered here, and then sent by the user's `dspy.LM`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aiohttp import web

from evofleet.infra.models.options import with_reply_limit
from evofleet.infra.models.prices import highest_price
from evofleet.infra.models.route import Route
from evofleet.workers.evaluation.endpoint.server import Posted
from evofleet.workers.evaluation.metering import MeteredEpisode
from evofleet.workers.user_code import dspy_models

_NO_PRICE = (
    "The DSPy model {} has no known price, so max_cost does not count its calls. Give task_price."
)
_UNBOUNDED = (
    "The DSPy model {} is called with {}, whose effect on a call's cost evofleet does not know. "
    "max_cost counts the tokens at the model's price."
)
_UNMETERED = (
    "The DSPy model {} is called past the cache, the rate limits and max_cost. evofleet meters a "
    "dspy.LM with a built-in engine that was given to dspy.configure or to set_lm."
)


async def answer(
    episode: MeteredEpisode, lms: Sequence[Any], routes: Sequence[Route], posted: Posted
) -> web.Response:
    """Send the request that `dspy_metering` passes on for the `lms[body["lm"]]`."""
    body = posted.body
    lease, native, lm = episode.context.lease, body["request"], lms[body["lm"]]
    assert lease.spec.dspy_model
    messages, params = dspy_models.mirror_of(native)
    model = lease.spec.dspy_model.model_copy(update={"name": lm.model, "params": params})
    route = routes[body["lm"]]
    request = replace(episode.request(model, messages), native=json.dumps(native))
    if request.capped and highest_price(route.listing, model.price):
        request = replace(request, model=with_reply_limit(model, "task"))
    elif request.capped:
        await lease.warn(f"price of {lm.model}", _NO_PRICE.format(lm.model))
        request = replace(request, capped=False, series="")
    config = native.get("config", {})
    tiers = ["service_tier"] * (config.get("service_tier") not in (None, "default", "flex"))
    if request.capped and (unbounded := [*tiers, *config.get("extensions", ())]):
        await lease.warn(
            f"options of {lm.model}", _UNBOUNDED.format(lm.model, ", ".join(unbounded))
        )
    reply = await episode.send(request, route)
    return web.Response(text=reply.native, content_type="application/json")


async def warn_of_unmetered(episode: MeteredEpisode, posted: Posted) -> web.Response:
    model = posted.body["model"]
    await episode.context.lease.warn(f"DSPy's {model}", _UNMETERED.format(model))
    return web.json_response({})
