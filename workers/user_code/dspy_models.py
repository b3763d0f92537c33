"""A `dspy.LM` as the transport of metered calls.

It sends them itself, so its key, its endpoint and its form of request stay those of production.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from evofleet.infra.event_loop import in_thread
from evofleet.infra.models import prices
from evofleet.infra.models.failures import CallFailed, causes_of, detail_of
from evofleet.infra.models.provider_errors import ErrorBody, failure_of
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.transports.chat_response import reply_of
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.data.messages import Message, message, text_of
from evofleet.pipelines.data.tool_calls import ToolCall, as_sent

_ENDINGS = {"tool_call": "tool_calls"}  # where DSPy's word is not OpenAI's


def route_of(lm: Any) -> Route:
    """Return the route that sends requests through a `dspy.LM`."""
    name = lm.model if "/" in lm.model else f"openai/{lm.model}"
    variables = (f"{name.partition('/')[0].upper()}_{end}" for end in ("API_BASE", "BASE_URL"))
    places = (*map(lm.kwargs.get, ("api_base", "base_url")), *map(os.environ.get, variables))
    listing = prices.listing_of(lm.model)
    send = partial(_send, lm.copy(cache=False, num_retries=0), listing)
    endpoint = next(filter(None, places), "")
    key = lm.kwargs.get("api_key") or os.environ.get(f"{name.partition('/')[0].upper()}_API_KEY")
    return Route("function", name, endpoint, True, send, listing, str(key or ""))


def mirror_of(request: Mapping[str, Any]) -> tuple[list[Message], dict[str, Any]]:
    """Return DSPy's request as OpenAI's messages and parameters, for its cost and its trace."""
    system = request.get("system")
    parts = [{"type": "text", "text": system}] if isinstance(system, str) else system
    opening = [{"role": "system", "parts": parts}] if system else []
    config = request.get("config", {})
    params = {name: config[name] for name in ("max_tokens", "response_format") if name in config}
    params |= {"thinking": config["reasoning"]} if "reasoning" in config else {}
    params |= {"tools": request["tools"]} if "tools" in request else {}
    return [_mirrored(each) for each in (*opening, *request["messages"])], params


def _mirrored(given: Mapping[str, Any]) -> Message:
    calls = [part for part in given["parts"] if part["type"] == "tool_call"]
    sent = as_sent(ToolCall(call["name"], call.get("input", {}), call["id"]) for call in calls)
    return message(given["role"], [*_parts(given["parts"])]) | (
        {"tool_calls": sent} if sent else {}
    )


def _parts(parts: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yield the texts, and an image in place of any other medium."""
    for part in parts:
        if part["type"] == "tool_result":
            yield from _parts(part.get("content", []))
        elif "text" in part:
            yield {"type": "text", "text": part["text"]}
        elif part["type"] != "tool_call":
            yield {"type": "image_url", "image_url": {"url": "data:"}}


async def _send(lm: Any, listing: prices.Listing, request: Request) -> Reply:
    response = await in_thread(partial(_complete, lm, request))
    usage, said = response.get("usage", {}), response["message"]
    spoken = [part for part in said["parts"] if part["type"] in ("text", "tool_call")]
    body = {
        "choices": [
            {
                "message": _mirrored(said | {"parts": spoken}),
                "finish_reason": _ENDINGS.get(ending := response["finish_reason"], ending),
            }
        ],
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": {
                "cached_tokens": usage.get("cache_read_tokens"),
                "cache_write_tokens": usage.get("cache_write_tokens"),
            },
            "completion_tokens_details": {"reasoning_tokens": usage.get("reasoning_tokens")},
        },
    }
    reply = reply_of(body, request, listing)
    return reply.model_copy(update={"native": json.dumps(response)}) if request.native else reply


def _complete(lm: Any, request: Request) -> dict[str, Any]:
    """Make one attempt at the call, and return DSPy's response as JSON values."""
    import dspy
    from dspy._vendor.lm15.serde import response_to_dict

    try:
        response: dict[str, Any] = response_to_dict(lm(_native(lm, request)))
    except dspy.LMError as error:
        raise _failure(error, str(lm.kwargs.get("api_key") or "")) from None
    return response


def _native(lm: Any, request: Request) -> Any:
    """Return the request in DSPy's form, with the limit on its reply that the budget counts on."""
    from dspy._vendor.lm15.serde import request_from_dict
    from dspy.clients.requests import build_request
    from dspy.lm15 import Message as Said

    params = dict(request.model.params)
    limit = params.pop("max_tokens", None)
    if request.native:
        built = request_from_dict(json.loads(request.native))
    else:
        turns = [(each["role"], text_of(each)) for each in request.messages]
        system = "\n\n".join(text for role, text in turns if role == "system") or None
        said = tuple(getattr(Said, role)(text) for role, text in turns if role != "system")
        built = replace(build_request(lm, "-", params), system=system, messages=said)
    return replace(built, config=replace(built.config, max_tokens=limit)) if limit else built


def _failure(error: Any, key: str) -> CallFailed:
    """Translate one of DSPy's errors, without the key that it may repeat."""
    dspy = sys.modules["dspy"]
    detail = detail_of(str(error).replace(key, "[api_key]") if key else error)
    if isinstance(error, dspy.ContextWindowExceededError):
        return CallFailed("too_long", f"the request is too long: {detail}")
    if isinstance(error, dspy.LMAuthError | dspy.LMBillingError | dspy.LMConfigurationError):
        return CallFailed("fatal", detail)
    if error.status and error.status >= 400:
        return failure_of(error.status, ErrorBody(detail), error.retry_after or 0)
    if isinstance(error, dspy.LMUnsupportedFeatureError | dspy.LMInvalidRequestError):
        return CallFailed("rejected", detail)
    if any(isinstance(cause, ConnectionRefusedError) for cause in causes_of(error)):
        return CallFailed("unreachable", f"cannot connect: {detail}")
    return CallFailed("transient", f"no usable reply: {detail}", maybe_billed=True)
