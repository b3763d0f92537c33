"""Validation of a model's endpoint and parameters.

They are stored with the run, so they may hold no secret.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated
from urllib.parse import urlsplit

import msgpack
from pydantic import AfterValidator, JsonValue

from evofleet.infra.redaction import redact
from evofleet.pipelines.config.spec import REPLY_LIMITS, Model, Spec
from evofleet.pipelines.errors import BadInput

# Without a limit on its reply a call has no ceiling, so a run with a cost limit sets one.
_REPLY_TOKENS = {"task": 4096, "reflection": 8192, "judge": 4096}
_SHORTEST_REPLY = 16  # tokens; the least that every provider allows
# The thinking budgets that litellm sets for Claude, which wants max_tokens to lie above them.
_THINKING = {
    "minimal": 1024,
    "low": 1024,
    "medium": 2048,
    "high": 4096,
    "xhigh": 8192,
    "max": 16384,
}

_SECRET = re.compile(
    r"api.?key|secret|password|credential|authorization|cookie"
    r"|(?<!cache)(^|[_-])(auth|token|key)$",
    re.IGNORECASE,
)
_SCHEMAS = re.compile(r"response_format|tools|functions|schema|guided_json|logit_bias")
_ROUTING = re.compile(r"api_base|base_url|endpoint|custom_llm_provider|fallbacks|model_list")
_MANAGED = {
    *("model", "models", "messages", "stream", "n", "best_of"),
    *("timeout", "max_retries", "num_retries"),
}
_OTHER_REPLY_LIMITS = {"n_predict", "num_predict", "max_new_tokens"}  # they overrule max_tokens


def checked_endpoint(url: str) -> str:
    """Return `url` without a trailing slash, if it is HTTP(S) with no credentials."""
    parts = urlsplit(url)
    garbled = re.search(r"[\s\\]", url)  # parsers disagree on the host of such a URL
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or garbled:
        raise ValueError("must be a URL that starts with http:// or https://")
    if "@" in parts.netloc or parts.query:
        raise ValueError("must hold no credentials or query; keys come from the environment")
    return url.rstrip("/")


def checked_params(params: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """Return `params` if they can be stored, and hold no secret and nothing we manage."""
    try:
        msgpack.packb(params)
    except (OverflowError, ValueError) as error:
        raise ValueError(f"cannot be stored: {error}") from error
    if name := next(_secrets(params), None):
        raise ValueError(f"{name} would be stored; set it in the environment instead")
    extra = _extra(params)
    for name in [*params, *extra]:
        if name in _MANAGED or _ROUTING.search(name):
            raise ValueError(f"{name} is not a generation parameter; evofleet manages it")
        if name in _OTHER_REPLY_LIMITS:
            raise ValueError(f"give max_tokens in place of {name}")
    for name in REPLY_LIMITS:
        if name in extra:
            raise ValueError(f"give {name} itself, and not inside extra_body")
        if type(limit := params.get(name, 1)) is not int or limit < 1:
            raise ValueError(f"{name} must be a whole number above 0")
    return params


def _extra(params: dict[str, JsonValue]) -> dict[str, JsonValue]:
    body = params.get("extra_body")
    return body if isinstance(body, dict) else {}


def _secrets(value: JsonValue, name: str = "") -> Iterator[str]:
    """Yield the names that hold a secret. In a schema, "password" is only a field's name."""
    if _SECRET.search(name) or (isinstance(value, str) and redact(value) != value):
        yield name
    elif isinstance(value, dict) and not _SCHEMAS.search(name):
        for key, inner in value.items():
            yield from _secrets(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _secrets(inner, name)


def with_ceilings(spec: Spec) -> Spec:
    """Give every model a reply limit if the run has a cost limit.

    Call it after the run's fingerprint is taken, so that a resume may add a cost limit.
    """
    if spec.limits.max_cost is None:
        return spec
    models = {
        f"{role}_model": _limited(getattr(spec, f"{role}_model"), role) for role in _REPLY_TOKENS
    }
    return spec.model_copy(update=models)


def _limited(model: Model | None, role: str) -> Model | None:
    """Return `model` with `max_tokens` set, and refuse a service tier of unknown price."""
    if model is None:
        return None
    tier = (model.params | _extra(model.params)).get("service_tier")
    if tier not in (None, "default", "flex") and not model.price:
        raise BadInput(
            f"service_tier {tier!r} may cost more than the listed price. Give {role}_price"
        )
    return with_reply_limit(model, role)


def with_reply_limit(model: Model, role: str) -> Model:
    """Return `model` with the role's usual `max_tokens`, unless it has a limit of its own."""
    if any(name in model.params for name in REPLY_LIMITS):
        return model
    limit = _REPLY_TOKENS[role] + _thinking_budget(model.params)
    return model.model_copy(update={"params": model.params | {"max_tokens": limit}})


def for_shortest_reply(params: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Return `params` with the lowest limit on the reply that they allow, for a trial call."""
    name = next((name for name in REPLY_LIMITS if name in params), REPLY_LIMITS[0])
    return {**params, name: _SHORTEST_REPLY + _thinking_budget(params)}


def _thinking_budget(params: Mapping[str, JsonValue]) -> int:
    thinking = params.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    return (
        budget if isinstance(budget, int) else _THINKING.get(str(params.get("reasoning_effort")), 0)
    )


Endpoint = Annotated[str, AfterValidator(checked_endpoint)]
Params = Annotated[dict[str, JsonValue], AfterValidator(checked_params)]
