"""All that evofleet asks of litellm: one attempt at a call, a model's route, and its price."""

import logging
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

# On import, litellm would otherwise fetch files from the network and load any .env it finds.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import httpx
import litellm
from litellm import exceptions

from evofleet.infra.models.failures import CallFailed, classify, retry_after
from evofleet.infra.models.request import Request
from evofleet.infra.secrets import redact
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.spec import Price
from evofleet.pipelines.spend import Reply
from evofleet.pipelines.text import clip, well_formed

litellm.suppress_debug_info = True
_litellm_log = logging.getLogger("LiteLLM")  # at a host's level of INFO it would log every call
_litellm_log.setLevel(_litellm_log.level or logging.WARNING)

_NO_TIMEOUT = 10**8  # the gateway keeps the deadline; a constant lets litellm reuse its clients
_ERROR_PREFIX = re.compile(r"\A(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]\s*)+")


@dataclass(frozen=True)
class Route:
    provider: str
    model: str  # as provider/model, however the run spells it
    endpoint: str  # all that decides where a call goes; empty for the provider's own
    has_key: bool  # whether the environment holds one for this very provider

    @cached_property
    def price(self) -> Price | None:
        """The highest listed rates. For some providers litellm asks the network."""
        return _listed_price(self.model)

    @property
    def keyless(self) -> bool:
        """It can only be a server of the user's own."""
        return self.provider == "openai" and not self.has_key


@cache
def route_of(name: str, api_base: str | None) -> Route:
    try:
        model, provider, key, _ = litellm.get_llm_provider(name, api_base=api_base)
    except exceptions.BadRequestError as error:
        raise BadInput(
            f"the model {name!r} names no provider that litellm knows. Write provider/model: "
            f"openai/{name} for any OpenAI-compatible endpoint"
        ) from error
    variables = (f"{provider.upper()}_BASE_URL", f"{provider.upper()}_API_BASE")
    endpoint = api_base or " ".join(filter(None, map(os.environ.get, variables)))
    has_key = bool(
        os.environ.get(f"{provider.upper()}_API_KEY") or (key and key in os.environ.values())
    )
    return Route(provider, f"{provider}/{model}", endpoint, has_key)


def _listed_price(name: str) -> Price | None:
    try:
        info: dict[str, Any] = dict(litellm.get_model_info(name))
    except exceptions.ModelNotMappedError:
        return None

    def highest(*prefixes: str) -> float:
        rates = [v for k, v in info.items() if k.startswith(prefixes) and "priority" not in k]
        return 1e6 * max((rate for rate in rates if isinstance(rate, int | float)), default=0)

    return Price(
        input=highest("input_cost_per_token", "cache_creation_input_token_cost"),
        output=highest("output_cost_per_token", "output_cost_per_reasoning_token"),
    )


async def send(request: Request, route: Route) -> Reply:
    model = request.model
    try:
        response = await litellm.acompletion(
            model=model.name,
            messages=request.messages,
            api_base=model.api_base,
            api_key="none" if route.keyless else None,
            max_retries=0,
            timeout=_NO_TIMEOUT,
            **model.params,
        )
    except Exception as error:  # litellm's errors have no common base
        raise _failure(error) from error
    if not response.choices or response.choices[0].finish_reason == "error":
        raise CallFailed("transient", "the reply holds no message", maybe_billed=True)
    choice, usage = response.choices[0], response.usage
    if choice.finish_reason == "content_filter":
        raise CallFailed("filtered", "the provider's content filter stopped it", maybe_billed=True)
    cost = None
    if model.price and usage.total_tokens:
        cost = model.price.of(usage.prompt_tokens, usage.completion_tokens)
    elif route.price and usage.total_tokens:
        cost = response._hidden_params.get("response_cost")
    return Reply(
        text=well_formed(choice.message.content or ""),
        cut_off=choice.finish_reason == "length",
        tokens=usage.total_tokens,
        cost=cost,
    )


def _failure(error: Exception) -> CallFailed:
    detail = clip(well_formed(redact(_ERROR_PREFIX.sub("", str(error)).strip())), 600)
    causes = list(_causes(error))
    if any(isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout) for cause in causes):
        return CallFailed("unreachable", f"cannot connect: {redact(str(causes[-1])) or detail}")
    if isinstance(error, exceptions.ContextWindowExceededError):
        return CallFailed("too_long", f"the request is too long: {detail}")
    if isinstance(error, exceptions.ContentPolicyViolationError):
        return CallFailed("filtered", f"the provider's content filter stopped it: {detail}")
    if isinstance(error, exceptions.UnsupportedParamsError):
        return CallFailed("fatal", f"a parameter is not supported: {detail}")
    response = next((c.response for c in causes if isinstance(c, httpx.HTTPStatusError)), None)
    if response is not None:
        wait = retry_after(response.headers.get("retry-after"), time.time())
        status = response.status_code
        return CallFailed(*classify(status, detail), retry_after=wait, status=status)
    if (status := getattr(error, "status_code", 500)) < 500 and status != 408:
        return CallFailed(*classify(status, detail), status=status)
    return CallFailed("transient", f"no usable reply: {detail}", maybe_billed=True)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
