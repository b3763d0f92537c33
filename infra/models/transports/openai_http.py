"""The direct transport: one POST to an OpenAI-compatible endpoint, without litellm."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from evofleet.infra.models import prices
from evofleet.infra.models.failures import CallFailed, detail_of
from evofleet.infra.models.key_hosts import is_foreign, named_endpoints
from evofleet.infra.models.prompt_cache import marked
from evofleet.infra.models.provider_errors import ErrorBody, failure_of
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.transports.chat_response import http_failure, parsed_reply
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
_OPENAI_ACCOUNT = {
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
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


def needs_translation(model: Model) -> bool:
    """Return whether OpenAI hosts the model, and may not take a plain chat completion for it.

    It serves some models, and the tools of those that reason, only through its Responses API.
    litellm translates to that, and knows the families of models that its list lacks.
    """
    if _provider(model) != "openai" or _endpoint(model).rstrip("/") not in ("", _OPENAI):
        return False
    listing = prices.listing_of(model.name)
    is_plain = listing.get("mode") == "chat" and listing.get("supports_system_messages")
    return not is_plain or bool(listing.get("supports_reasoning") and "tools" in model.params)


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


def route_of(model: Model, pool: Pool, *, guards_keys: bool = False) -> Route:
    """Return the direct route to `model`, with its key from the environment."""
    provider, endpoint = _provider(model), _endpoint(model)
    key = os.environ.get(f"{provider.upper()}_API_KEY", "").strip()
    key = "" if guards_keys and is_foreign(model, provider) else key
    base = (endpoint or _USUAL_ENDPOINTS[provider]).rstrip("/")
    listing = prices.listing_of(model.name)
    caller = _Caller(pool, f"{base}/chat/completions", key, listing, _account(provider))
    return Route("direct", model.name, endpoint, bool(key), caller.send, listing, key)


def _account(provider: str) -> dict[str, str]:
    """Return the headers that say which of OpenAI's organizations and projects is billed."""
    headers = _OPENAI_ACCOUNT.items() if provider == "openai" else ()
    return {
        header: value for name, header in headers if (value := os.environ.get(name, "").strip())
    }


def _provider(model: Model) -> str:
    provider, slash, _ = model.name.partition("/")
    return provider if slash else ""


def _endpoint(model: Model) -> str:
    """Return the endpoint that the options or the environment name, or "" for the usual one."""
    return model.api_base or next(iter(named_endpoints(_provider(model))), "")


@dataclass
class _Caller:
    """A sender of requests to one URL, which raises each failure as `CallFailed`."""

    pool: Pool
    url: str
    key: str
    listing: prices.Listing
    account: dict[str, str]

    async def send(self, request: Request) -> Reply:
        try:
            async with self.pool.session.post(
                self.url, json=self._body(request), allow_redirects=False, **self._options
            ) as response:
                text = await _text(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise CallFailed("unreachable", f"cannot connect: {detail_of(error)}") from None
        except aiohttp.ClientHttpProxyError as error:  # the request never left the proxy
            if error.status == 407:
                raise failure_of(407, ErrorBody(error.message)) from None
            message = f"cannot connect: the proxy answers HTTP {error.status}"
            raise CallFailed("unreachable", message) from None
        except aiohttp.InvalidURL:
            raise CallFailed("fatal", "its endpoint or its proxy is not a URL") from None
        except aiohttp.ClientError as error:
            message = f"no usable reply: {detail_of(str(error) or type(error).__name__)}"
            raise CallFailed("transient", message, maybe_billed=True) from None
        if 300 <= response.status < 400:  # a key must go nowhere but where the user sent it
            raise CallFailed(
                "fatal", f"it redirects to {detail_of(response.headers.get('Location'))}"
            )
        if response.status == 200:
            return parsed_reply(text, request, self.listing)
        failure = http_failure(response.status, text, response.headers, request, self.listing)
        raise CallFailed("fatal", f"{failure}. {_BASE_HINT}") if response.status == 404 else failure

    @cached_property
    def _options(self) -> dict[str, Any]:
        parts = urlsplit(self.url)
        signed_in = {} if parts.username else {"Authorization": f"Bearer {self.key or 'none'}"}
        return {"headers": signed_in | self.account, "proxy": _proxy(self.url)}

    def _body(self, request: Request) -> dict[str, Any]:
        params: dict[str, Any] = dict(request.model.params)
        reasons = self.listing.get("supports_reasoning")
        if reasons and self.listing["litellm_provider"] == "openai" and "max_tokens" in params:
            params.setdefault("max_completion_tokens", params.pop("max_tokens"))
        extra, name = params.pop("extra_body", None) or {}, request.model.name.partition("/")[2]
        messages, caching = marked(request, self.listing)
        return {**params, **caching, **extra, "model": name, "messages": messages}


def _proxy(url: str) -> str | None:
    """Return the proxy that the environment names for a URL, as OpenAI's SDK reads it."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    if proxy.startswith("socks"):
        raise CallFailed("fatal", "a SOCKS proxy needs --transport litellm, and `httpx[socks]`")
    return proxy if "://" in proxy else f"http://{proxy}"


async def _text(response: aiohttp.ClientResponse) -> str:
    """Read a response's body, and refuse one that is too large."""
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > _LARGEST_REPLY:
            message = f"the reply is larger than {_LARGEST_REPLY >> 20} MB"
            raise CallFailed("rejected", message, maybe_billed=True)
    return data.decode(errors="replace")
