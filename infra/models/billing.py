"""What a response says that its call cost. Every transport reads it here, in OpenAI's form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evofleet.infra.models.prices import Listing, listing_of, rates_of
from evofleet.pipelines.config.spec import Model

_MOST_TOKENS, _MOST_DOLLARS = 10**9, 10**6  # a higher figure is no measurement


class Bill(NamedTuple):
    """A call's tokens and dollars. Both counts are 0 where the response has no usable ones."""

    read: int = 0
    written: int = 0  # reasoning included
    cost: float | None = None  # what is paid; None where that is unknown
    saving: float = 0  # through the provider's prompt cache; a write to it saves less than nothing


def bill_of(body: Mapping[str, Any], model: Model, listing: Listing, *, has_text: bool) -> Bill:
    """Return the bill in a response's body.

    The response wins over the request: first its own cost, and then the model and the service tier
    that it names. Only a price that the user gave comes before those two.
    """
    usage = _object(body.get("usage"))
    read, written = _tokens(usage)
    details = _object(usage.get("prompt_tokens_details"))
    cached = _count(details, "cached_tokens") or _count(
        usage, "cache_read_input_tokens", "prompt_cache_hit_tokens"
    )
    stored = _count(details, "cache_write_tokens", "cache_creation_tokens") or _count(
        usage, "cache_creation_input_tokens"
    )
    if cached + stored > read:  # as in Anthropic's own form, where they are beside the input
        read += cached + stored
    reported = _reported_cost(usage)
    is_whole = written or not has_text
    tier = str(body.get("service_tier") or "")
    rates = rates_of(_served(body, model) or listing, model.price, read, tier)
    if not (rates and read + written and is_whole):
        return Bill(read, written, reported)
    saving = cached * (rates.input - rates.cache_read) + stored * (rates.input - rates.cache_write)
    for_an_hour = _count(
        _object(details.get("cache_creation_token_details")), "ephemeral_1h_input_tokens"
    )
    saving -= for_an_hour * (rates.hour_cache_write - rates.cache_write)
    if reported is not None:
        return Bill(read, written, reported, max(saving, -reported))
    if not (read or _count(usage, "total_tokens") > _count(usage, "completion_tokens")):
        return Bill(read, written)  # the input was not counted
    reasons = _reasoned(usage) or written > _count(usage, "completion_tokens", "output_tokens")
    output = written * (rates.reasoning if reasons else rates.output)
    return Bill(read, written, read * rates.input + output - saving, saving)


def _tokens(usage: Mapping[str, Any]) -> tuple[int, int]:
    """Return the input and output tokens. Some servers leave reasoning out of the output."""
    read = _count(usage, "prompt_tokens", "input_tokens")
    written = _count(usage, "completion_tokens", "output_tokens")
    if (reasoned := _reasoned(usage)) > written:
        written += reasoned
    return read, max(written, _count(usage, "total_tokens") - read)


def _reasoned(usage: Mapping[str, Any]) -> int:
    return _count(_object(usage.get("completion_tokens_details")), "reasoning_tokens")


def _reported_cost(usage: Mapping[str, Any]) -> float | None:
    """Return the dollars that the provider states. With the user's own key, those are its fee."""
    cost = usage.get("cost")
    total = _number(_object(cost).get("total_cost", cost), _MOST_DOLLARS)
    if total is None or not usage.get("is_byok"):
        return total
    upstream = _object(usage.get("cost_details")).get("upstream_inference_cost")
    rest = _number(upstream, _MOST_DOLLARS)
    return None if rest is None else total + rest


def _served(body: Mapping[str, Any], model: Model) -> Listing:
    """Return the listing of the model that answered. An Azure deployment may have any name."""
    (place, slash, _), served = model.name.rpartition("/"), str(body.get("model"))
    if model.name.endswith(served):  # the route has found its listing, by litellm's own rules
        return {}
    listing = listing_of(place + slash + served)  # a region has its own prices
    return listing if "input_cost_per_token" in listing else {}


def _count(fields: Mapping[str, Any], *names: str) -> int:
    """Return the first of these fields that holds a count above 0, or else 0."""
    return next((int(n) for name in names if (n := _number(fields.get(name), _MOST_TOKENS))), 0)


def _number(value: Any, most: float) -> float | None:
    try:
        return number if 0 <= (number := float(value)) <= most else None
    except (TypeError, ValueError, OverflowError):
        return None


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
