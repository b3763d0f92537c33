"""The transport that uses litellm for three things: a model's route, its price, and one attempt."""

import json
import logging
import os
import re
from collections.abc import Awaitable
from typing import Any

# On import, litellm would otherwise fetch files from the network and load any .env it finds.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import httpx
import litellm
from litellm import exceptions

from evofleet.infra.models.failures import CallFailed, causes_of, detail_of
from evofleet.infra.models.key_hosts import is_foreign, named_endpoints
from evofleet.infra.models.prices import Listing
from evofleet.infra.models.prompt_cache import marked
from evofleet.infra.models.provider_errors import ErrorBody, failure_of
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.transports.chat_response import http_failure, parsed_reply
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.errors import BadInput

litellm.suppress_debug_info = True
_litellm_log = logging.getLogger("LiteLLM")  # at a host's level of INFO it would log every call
_litellm_log.setLevel(_litellm_log.level or logging.WARNING)

_NO_TIMEOUT = 10**8  # the gateway keeps the deadline; a constant lets litellm reuse its clients
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_ERROR_PREFIX = re.compile(r"\A(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]\s*)+")
_TRACEBACK = "Traceback (most recent call last)"  # which litellm appends to an error of its own
# litellm gives these the status 500, although it has sent nothing.
_NO_CREDENTIALS = re.compile(
    r"Missing (\w+ API key|credentials)|Could not resolve (project_id|credentials)"
)


def route_of(model: Model, *, guards_keys: bool = False) -> Route:
    """Return the route to `model` through litellm, or raise if its provider is unknown."""
    try:
        name, provider, key, _ = litellm.get_llm_provider(model.name, api_base=model.api_base)
    except exceptions.BadRequestError as error:
        raise BadInput(
            f"the model {model.name!r} names no provider that litellm knows. Write provider/model: "
            f"openai/{model.name} for any OpenAI-compatible endpoint"
        ) from error
    endpoint = model.api_base or " ".join(named_endpoints(provider))
    own_key = os.environ.get(f"{provider.upper()}_API_KEY", "").strip()
    key = own_key or (key if key and key in os.environ.values() else "")
    name = f"{provider}/{name}"
    withholds = guards_keys and is_foreign(model, provider, litellm.get_llm_provider(name)[3])
    key = "" if withholds else key

    def send(request: Request) -> Awaitable[Reply]:
        # Given no key at all, litellm would look for one, and may take OpenAI's.
        return _send(request, route, "none" if withholds or route.keyless else None)

    route = Route("litellm", name, endpoint, bool(key), send, _listing(name), key)
    return route


def _listing(name: str) -> Listing:
    """Return a model's entry in litellm's list, or an empty one.

    litellm makes one up, at a price of 0, for a model that only looks like one of a known family.
    """
    if name.startswith(("ollama/", "ollama_chat/")):  # litellm would ask a server for its entry
        return {"input_cost_per_token": 0}
    try:
        listing: Listing = litellm.model_cost.get(litellm.get_model_info(name)["key"], {})
    except exceptions.ModelNotMappedError:
        return {}
    return listing


async def _send(request: Request, route: Route, api_key: str | None) -> Reply:
    model = request.model
    params: dict[str, Any] = dict(model.params)
    messages, caching = marked(request, route.listing)
    if caching:
        params["extra_body"] = caching | (params.get("extra_body") or {})
    call: dict[str, Any] = {}
    try:
        response = await litellm.acompletion(
            model=model.name,
            messages=messages,
            api_base=model.api_base,
            api_key=api_key,
            max_retries=0,
            timeout=_NO_TIMEOUT,
            logger_fn=call.update,
            **params,
        )
    except Exception as error:  # litellm's errors have no common base
        if failure := _refusal(error, request, route):
            raise failure from error
        # litellm got a 200 that it could not read, such as one whose content is a list.
        if body := call.get("original_response"):
            text = body if isinstance(body, str) else json.dumps(body, default=str)
            if text.lstrip().startswith("{"):
                return parsed_reply(text, request, route.listing)
        raise _failure(error) from error
    return parsed_reply(response.model_dump_json(warnings=False), request, route.listing)


def _refusal(error: Exception, request: Request, route: Route) -> CallFailed | None:
    """Return the failure in the HTTP response behind an exception, if there is one.

    litellm's own classes lose the body's code, and some of them guess from a word in its message.
    """
    for cause in causes_of(error):
        if isinstance(cause, httpx.HTTPStatusError):
            got = cause.response
            return http_failure(got.status_code, got.text, got.headers, request, route.listing)
    return None


def _failure(error: Exception) -> CallFailed:
    """Translate one of litellm's exceptions that has no response behind it."""
    detail = detail_of(_ERROR_PREFIX.sub("", str(error)).partition(_TRACEBACK)[0])
    causes = list(causes_of(error))
    if failure := next(filter(None, map(_setup_failure, causes)), None):
        return failure
    if any(isinstance(c, httpx.ProxyError) and "407" in str(c) for c in causes):
        return failure_of(407, ErrorBody("Proxy Authentication Required"))
    if any(isinstance(cause, _NOT_SENT) for cause in causes):
        return CallFailed("unreachable", f"cannot connect: {detail_of(causes[-1]) or detail}")
    if isinstance(error, exceptions.ContextWindowExceededError):
        return CallFailed("too_long", f"the request is too long: {detail}")
    if isinstance(error, exceptions.ContentPolicyViolationError):
        return CallFailed("filtered", f"the provider's content filter stopped it: {detail}")
    if isinstance(error, exceptions.UnsupportedParamsError):
        return CallFailed("fatal", f"a parameter is not supported: {detail}")
    if (status := getattr(error, "status_code", 500)) < 500 and status != 408:
        return failure_of(status, ErrorBody(detail))
    return CallFailed("transient", f"no usable reply: {detail}", maybe_billed=True)


def _setup_failure(cause: BaseException) -> CallFailed | None:
    """Return the failure for credentials or a package that litellm lacks, before any request."""
    detail, kind = detail_of(cause), type(cause)
    if isinstance(cause, ImportError):
        return CallFailed("fatal", f"litellm needs another package for this provider: {detail}")
    is_googles = kind.__module__ == "google.auth.exceptions"  # only Vertex's users install it
    if is_googles and (kind.__name__ == "TransportError" or getattr(cause, "retryable", False)):
        return CallFailed("unreachable", f"cannot get an access token: {detail}")
    if is_googles or _NO_CREDENTIALS.match(str(cause)):
        return CallFailed("fatal", f"the credentials are missing or were refused: {detail}")
    return None
