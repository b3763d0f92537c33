"""The direct transport: one POST to an OpenAI-compatible endpoint, without litellm."""

import json
import os
import re
import time
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from evofleet.infra.models import prices
from evofleet.infra.models.failures import (
    CallFailed,
    Kind,
    detail_of,
    is_unpaid,
    of_status,
    retry_after,
)
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.transports.chat_response import reply_of
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model

_OPENAI = "https://api.openai.com/v1"
_USUAL_ENDPOINTS = {
    "openai": _OPENAI,
    "openrouter": "https://openrouter.ai/api/v1",
    "hosted_vllm": "",
    "litellm_proxy": "",
}
# litellm passes these on as they are. It translates, prices or acts on the others.
_PLAIN_PARAMS = {
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias", "user"),
    *("max_tokens", "max_completion_tokens", "logprobs", "top_logprobs", "prompt_cache_key"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
    *("reasoning_effort", "verbosity", "response_format", "extra_body"),
    *("tools", "tool_choice", "parallel_tool_calls"),
}
_BASE_HINT = "Calls go to the endpoint plus /chat/completions, so most endpoints end in /v1"
_LARGEST_REPLY = 32 * 2**20  # bytes
_LITELLMS_OWN = re.compile(r"[^/]*/responses/")


def obstacle(model: Model) -> str | None:
    """Return why only litellm can call this model, or None if this transport can."""
    if _provider(model) not in _USUAL_ENDPOINTS or _LITELLMS_OWN.match(model.name):
        return f"its name starts with none of {'/, '.join(_USUAL_ENDPOINTS)}/"
    if not (_endpoint(model) or _USUAL_ENDPOINTS[_provider(model)]):
        return "it has no api_base"
    if others := sorted(model.params.keys() - _PLAIN_PARAMS):
        return f"{others[0]} is a parameter for litellm. The server's own go inside extra_body"
    return None


def is_openais_own(model: Model) -> bool:
    """Return whether OpenAI hosts the model. litellm knows what each of those accepts."""
    return _provider(model) == "openai" and _endpoint(model).rstrip("/") in ("", _OPENAI)


class Pool:
    """The HTTP connections that all direct routes share."""

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """The HTTP session, with no limits: the limiter bounds calls and the gateway times them."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),  # servers close at 5 s
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
        )


def route_of(model: Model, pool: Pool) -> Route:
    """Return the direct route to `model`, with its key from the environment."""
    provider, endpoint = _provider(model), _endpoint(model)
    key = os.environ.get(f"{provider.upper()}_API_KEY", "").strip()
    base = (endpoint or _USUAL_ENDPOINTS[provider]).rstrip("/")
    listing = prices.listing_of(model.name)
    caller = _Caller(pool, f"{base}/chat/completions", key, listing)
    price = cache(partial(prices.highest_price, listing))
    return Route("direct", model.name, endpoint, bool(key), caller.send, price)


def _provider(model: Model) -> str:
    provider, slash, _ = model.name.partition("/")
    return provider if slash else ""


def _endpoint(model: Model) -> str:
    """Return the endpoint that the options or the environment name, or "" for the usual one."""
    variables = (f"{_provider(model).upper()}_{end}" for end in ("BASE_URL", "API_BASE"))
    return model.api_base or next(filter(None, map(os.environ.get, variables)), "")


@dataclass
class _Caller:
    """A sender of requests to one URL, which raises each failure as `CallFailed`."""

    pool: Pool
    url: str
    key: str
    listing: prices.Listing

    async def send(self, request: Request) -> Reply:
        try:
            async with self.pool.session.post(
                self.url, json=self._body(request), allow_redirects=False, **self._options
            ) as response:
                text = await _text(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise CallFailed("unreachable", f"cannot connect: {detail_of(error)}") from None
        except aiohttp.InvalidURL:
            raise CallFailed("fatal", "its endpoint is not a URL") from None
        except aiohttp.ClientError as error:
            message = f"no usable reply: {detail_of(str(error) or type(error).__name__)}"
            raise CallFailed("transient", message, maybe_billed=True) from None
        if 300 <= response.status < 400:  # a key must go nowhere but where the user sent it
            raise CallFailed(
                "fatal", f"it redirects to {detail_of(response.headers.get('Location'))}"
            )
        if response.status != 200:
            wait = retry_after(response.headers.get("Retry-After"), time.time())
            hint = f". {_BASE_HINT}" if response.status == 404 else ""
            raise of_status(response.status, _error_message(text) + hint, wait)
        try:
            return self._reply(json.loads(text), request)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            message = f"no usable reply: {_error_message(text)}"
            raise CallFailed("transient", message, maybe_billed=True) from None

    @cached_property
    def _options(self) -> dict[str, Any]:
        parts = urlsplit(self.url)
        proxy = None if proxy_bypass(parts.hostname or "") else getproxies().get(parts.scheme)
        signed_in = {} if parts.username else {"Authorization": f"Bearer {self.key or 'none'}"}
        return {"headers": signed_in, "proxy": proxy}

    def _body(self, request: Request) -> dict[str, Any]:
        params: dict[str, Any] = dict(request.model.params)
        reasons = self.listing.get("supports_reasoning")
        if reasons and self.listing["litellm_provider"] == "openai" and "max_tokens" in params:
            params.setdefault("max_completion_tokens", params.pop("max_tokens"))
        extra, name = params.pop("extra_body", None) or {}, request.model.name.partition("/")[2]
        return {**params, **extra, "model": name, "messages": request.messages}

    def _reply(self, body: dict[str, Any], request: Request) -> Reply:
        """Parse a response's body into the reply's text, tokens and cost."""
        if body.get("error") and not body.get("choices"):
            raise _late_failure(body)
        return reply_of(body, request, self.listing)


def _late_failure(body: dict[str, Any]) -> CallFailed:
    """Return the failure in the body of a 200.

    A proxy that has already sent its status can report an error only there.
    """
    error, detail = body["error"], _error_message(json.dumps(body))
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"4\d\d", code):
        return of_status(int(code), detail)
    began = code.isdecimal() or bool(body.get("usage"))  # the model may have been at work
    kind: Kind = "fatal" if is_unpaid(detail) else "transient"
    return CallFailed(kind, f"it answered with an error: {detail}", maybe_billed=began)


async def _text(response: aiohttp.ClientResponse) -> str:
    """Read a response's body, and refuse one that is too large."""
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > _LARGEST_REPLY:
            message = f"the reply is larger than {_LARGEST_REPLY >> 20} MB"
            raise CallFailed("rejected", message, maybe_billed=True)
    return data.decode(errors="replace")


def _error_message(text: str) -> str:
    """Return the message of an error in OpenAI's form, with its code unless that is a number."""
    try:
        error = json.loads(text)["error"]
        code = str(error.get("code") or "")
        return detail_of(error["message"] + ("" if code.isdecimal() or not code else f" ({code})"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return detail_of(text)
