"""Which hosts a provider's API key may be sent to, where a run's submitter names the host."""

import os
from urllib.parse import urlsplit

from evofleet.pipelines.config.spec import Model

# litellm knows the other providers' own endpoints. OpenAI's is left out, since OPENAI_API_KEY is
# also the key of any OpenAI-compatible server.
_OWN_ENDPOINTS = {
    "anthropic": "https://api.anthropic.com",
    "cohere": "https://api.cohere.com",
    "cohere_chat": "https://api.cohere.com",
    "gemini": "https://generativelanguage.googleapis.com",
    "openrouter": "https://openrouter.ai",
}
_ANY_HOST = {"openai", "hosted_vllm", "litellm_proxy", "azure", "azure_ai"}


def named_endpoints(provider: str) -> list[str]:
    """Return the endpoints that the environment names for a provider."""
    variables = (f"{provider.upper()}_{end}" for end in ("BASE_URL", "API_BASE"))
    return list(filter(None, map(os.environ.get, variables)))


def is_foreign(model: Model, provider: str, usual: str | None = None) -> bool:
    """Return whether the model's `api_base` is neither its provider's own nor the environment's.

    `usual` is the provider's endpoint as litellm has it. One that has none has no foreign hosts.
    """
    own = _OWN_ENDPOINTS.get(provider, usual)
    if not (model.api_base and own) or provider in _ANY_HOST:
        return False
    trusted = (own, *named_endpoints(provider))
    return urlsplit(model.api_base)[:2] not in [urlsplit(each)[:2] for each in trusted]
