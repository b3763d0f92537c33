"""The price list of litellm, read without importing litellm, which is slow."""

import json
import re
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evofleet.pipelines.config.spec import Price

Listing = Mapping[str, Any]
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def listing_of(model: str) -> Listing:
    """Return a model's entry in the list, or an empty one.

    Most models are listed without their provider, so the bare name is tried too.
    """
    provider, _, name = model.partition("/")
    bare = _listings().get(name, {})
    is_theirs = provider in (bare.get("litellm_provider"), "litellm_proxy") or not name
    return _listings().get(model) or (bare if is_theirs else {})


def highest_price(listing: Listing) -> Price | None:
    """Return a listing's highest rates outside the priority tier, to bound a call's cost."""

    def highest(*prefixes: str) -> float:
        rates = [v for k, v in listing.items() if k.startswith(prefixes) and "priority" not in k]
        return 1e6 * max((rate for rate in rates if isinstance(rate, int | float)), default=0)

    if listing.get("input_cost_per_token") is None:
        return None
    return Price(
        input=highest("input_cost_per_token", "cache_creation_input_token_cost"),
        output=highest("output_cost_per_token", "output_cost_per_reasoning_token"),
    )


def cost_of(listing: Listing, read: int, cached: int, written: int) -> float | None:
    """Return a call's cost in dollars, or None if the model has no listed price.

    `read` and `written` count tokens. `cached` is the part of `read` from the provider's cache.
    """
    tiers = [(int(m[2]), m[1]) for m in map(_TIER.fullmatch, listing) if m]
    _, tier = max((each for each in tiers if read > 1000 * each[0]), default=(0, ""))

    def rate(name: str, otherwise: float = 0) -> float:
        return float(listing.get(name + tier, listing.get(name, otherwise)))

    if listing.get("input_cost_per_token") is None:
        return None
    fresh = rate("input_cost_per_token")
    again = rate("cache_read_input_token_cost", fresh)
    return (read - cached) * fresh + cached * again + written * rate("output_cost_per_token")


@cache
def _listings() -> dict[str, Listing]:
    package = find_spec("litellm")
    assert package is not None
    file = Path(package.origin or "").with_name("model_prices_and_context_window_backup.json")
    listings: dict[str, Listing] = json.loads(file.read_bytes())
    return listings
