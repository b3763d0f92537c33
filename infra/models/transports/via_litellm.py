"""The transport that uses litellm for three things: a model's route, its price, and one attempt."""

import json
import logging
import os
import re
import time
from functools import cache, partial
from typing import Any

# On import, litellm would otherwise fetch files from the network and load any .env it finds.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import httpx
import litellm
from litellm import exceptions
from pydantic import ValidationError

from evofleet.infra.models.failures import (
    CallFailed,
    causes_of,
    detail_of,
    of_ending,
    of_status,
    retry_after,
)
from evofleet.infra.models.prices import highest_price, listing_of
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.transports.chat_response import calling, reply_of
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model, Price
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import well_formed

litellm.suppress_debug_info = True
_litellm_log = logging.getLogger("LiteLLM")  # at a host's level of INFO it would log every call
_litellm_log.setLevel(_litellm_log.level or logging.WARNING)

_NO_TIMEOUT = 10**8  # the gateway keeps the deadline; a constant lets litellm reuse its clients
_ERROR_PREFIX = re.compile(r"\A(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]\s*)+")


def route_of(model: Model) -> Route:
    """Return the route to `model` through litellm, or raise if its provider is unknown."""
    try:
        name, provider, key, _ = litellm.get_llm_provider(model.name, api_base=model.api_base)
    except exceptions.BadRequestError as error:
        raise BadInput(
            f"the model {model.name!r} names no provider that litellm knows. Write provider/model: "
            f"openai/{model.name} for any OpenAI-compatible endpoint"
        ) from error
    variables = (f"{provider.upper()}_BASE_URL", f"{provider.upper()}_API_BASE")
    endpoint = model.api_base or " ".join(filter(None, map(os.environ.get, variables)))
    has_key = bool(
        os.environ.get(f"{provider.upper()}_API_KEY") or (key and key in os.environ.values())
    )
    name = f"{provider}/{name}"
    route = Route(
        "litellm", name, endpoint, has_key, lambda r: _send(r, route), partial(_listed_price, name)
    )
    return route


@cache
def _listed_price(name: str) -> Price | None:
    try:
        return highest_price(litellm.get_model_info(name))
    except exceptions.ModelNotMappedError:
        return None


async def _send(request: Request, route: Route) -> Reply:
    model = request.model
    call: dict[str, Any] = {}
    try:
        response = await litellm.acompletion(
            model=model.name,
            messages=request.messages,
            api_base=model.api_base,
            api_key="none" if route.keyless else None,
            max_retries=0,
            timeout=_NO_TIMEOUT,
            logger_fn=call.update,
            **model.params,
        )
    except Exception as error:  # litellm's errors have no common base
        if _has_parts(error) and (body := call.get("original_response")):
            return _reply_in_parts(body, request, route)
        raise _failure(error) from error
    if failure := of_ending(response.choices[0].finish_reason if response.choices else "error"):
        raise failure
    choice, usage = response.choices[0], response.usage
    # Some servers count reasoning only in the total.
    unlisted = max(0, usage.total_tokens - usage.prompt_tokens - usage.completion_tokens)
    cost = None
    if model.price and usage.total_tokens:
        cost = model.price.of(usage.prompt_tokens, usage.completion_tokens + unlisted)
    elif (listed := route.listed_price()) and usage.total_tokens:
        cost = response._hidden_params.get("response_cost")
        cost = cost and cost + listed.of(0, unlisted)
    return Reply(
        text=well_formed(choice.message.content or ""),
        refusal=well_formed(getattr(choice.message, "refusal", None) or ""),
        cut_off=choice.finish_reason == "length",
        tokens=usage.total_tokens,
        cost=cost,
        truncated_at=request.truncation(usage.prompt_tokens),
        calling=calling(choice.message.model_dump()),
        written=usage.total_tokens - usage.prompt_tokens if request.kind == "turn" else 0,
    )


def _has_parts(error: Exception) -> bool:
    """Return whether litellm refused a whole response only because its content is a list."""
    return any(
        fault["loc"] == ("content",) and isinstance(fault["input"], list)
        for cause in causes_of(error)
        if isinstance(cause, ValidationError)
        for fault in cause.errors()
    )


def _reply_in_parts(body: str | dict[str, Any], request: Request, route: Route) -> Reply:
    try:
        parsed = json.loads(body) if isinstance(body, str) else body
        return reply_of(parsed, request, listing_of(route.model))
    except (ValueError, LookupError, TypeError, AttributeError):
        message = f"no usable reply: {detail_of(body)}"
        raise CallFailed("transient", message, maybe_billed=True) from None


def _failure(error: Exception) -> CallFailed:
    """Translate one of litellm's exceptions into a `CallFailed`."""
    detail = detail_of(_ERROR_PREFIX.sub("", str(error)))
    causes = list(causes_of(error))
    if any(isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout) for cause in causes):
        return CallFailed("unreachable", f"cannot connect: {detail_of(causes[-1]) or detail}")
    if isinstance(error, exceptions.ContextWindowExceededError):
        return CallFailed("too_long", f"the request is too long: {detail}")
    if isinstance(error, exceptions.ContentPolicyViolationError):
        return CallFailed("filtered", f"the provider's content filter stopped it: {detail}")
    if isinstance(error, exceptions.UnsupportedParamsError):
        return CallFailed("fatal", f"a parameter is not supported: {detail}")
    response = next((c.response for c in causes if isinstance(c, httpx.HTTPStatusError)), None)
    if response is not None:
        wait = retry_after(response.headers.get("retry-after"), time.time())
        return of_status(response.status_code, detail, wait)
    if (status := getattr(error, "status_code", 500)) < 500 and status != 408:
        return of_status(status, detail)
    return CallFailed("transient", f"no usable reply: {detail}", maybe_billed=True)
