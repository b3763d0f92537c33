"""The price list of litellm, read without importing litellm, which is slow."""

import json
import re
from collections.abc import Mapping
from datetime import date, timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from evofleet.pipelines.config.spec import Price

Listing = Mapping[str, Any]
_LONG_CONTEXT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
# Times the price of input, where a reply reports a write that has no listed rate.
_CACHE_WRITE, _HOUR_CACHE_WRITE = 1.25, 2
_NOTICE = timedelta(days=180)
DEPRECATION = "deprecation date"


class Rates(NamedTuple):
    """Dollars for one token of each kind."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    hour_cache_write: float
    reasoning: float  # for all the output of a call that reasons


def listing_of(model: str) -> Listing:
    """Return a model's entry in the list, or an empty one.

    Most models are listed without their provider, so the bare name is tried too.
    """
    provider, _, name = model.partition("/")
    bare = _listings().get(name, {})
    is_theirs = provider in (bare.get("litellm_provider"), "litellm_proxy") or not name
    return _listings().get(model) or (bare if is_theirs else {})


def rates_of(listing: Listing, given: Price | None, read: int, tier: str = "") -> Rates | None:
    """Return the rates of a call with `read` input tokens in this service tier, if any are known.

    A price that the user gave replaces the listed one, and keeps the listed discounts for caching.
    """
    listed = _listed_rates(listing, read, tier)
    if given is None:
        return listed
    fresh, output = given.of(1, 0), given.of(0, 1)
    if not (listed and listed.input):
        return Rates(fresh, output, fresh, _CACHE_WRITE * fresh, _HOUR_CACHE_WRITE * fresh, output)
    scale = fresh / listed.input
    cached = (listed.cache_read, listed.cache_write, listed.hour_cache_write)
    read_rate, write_rate, hour_rate = (scale * rate for rate in cached)
    return Rates(fresh, output, read_rate, write_rate, hour_rate, output)


def highest_price(listing: Listing, given: Price | None = None, read: int = 0) -> Price | None:
    """Return the highest rates that a call of up to `read` input tokens can incur."""
    if (rates := rates_of(listing, given, read)) is None:
        return None
    pays_to_write = listing.get("cache_creation_input_token_cost")
    if given and not pays_to_write:
        return given
    most = max(rates.input, rates.cache_write) if pays_to_write else rates.input
    return Price(input=1e6 * most, output=1e6 * rates.reasoning)


def deprecation(model: str, listing: Listing, today: date) -> str | None:
    """Return a warning if the list says that the model is deprecated within half a year."""
    end = listing.get("deprecation_date", "")
    if not end or end > (today + _NOTICE).isoformat():
        return None
    successor = listing.get("successor_model")
    advice = f" Its successor is {successor}." if successor else ""
    when = "has passed" if end <= today.isoformat() else "is near"
    return f"The {DEPRECATION} of {model} {when}: litellm's list gives {end}.{advice}"


def _listed_rates(listing: Listing, read: int, tier: str) -> Rates | None:
    for band in listing.get("tiered_pricing") or ():
        if "range" in band and read >= band["range"][0]:
            listing = {**listing, **band}
    if listing.get("input_cost_per_token") is None:
        return None
    bands = [(int(m[2]), m[1]) for m in map(_LONG_CONTEXT.fullmatch, listing) if m]
    _, long = max((each for each in bands if read > 1000 * each[0]), default=(0, ""))

    def rate(name: str, otherwise: float = 0) -> float:
        names = (f"{name}{long}_{tier}", f"{name}_{tier}", name + long, name)
        return float(next((listing[n] for n in names if listing.get(n) is not None), otherwise))

    fresh = rate("input_cost_per_token")
    return Rates(
        input=fresh,
        output=rate("output_cost_per_token"),
        reasoning=max(rate("output_cost_per_token"), rate("output_cost_per_reasoning_token")),
        hour_cache_write=rate(
            "cache_creation_input_token_cost_above_1hr", _HOUR_CACHE_WRITE * fresh
        ),
        cache_read=rate("cache_read_input_token_cost", fresh),
        cache_write=rate("cache_creation_input_token_cost", _CACHE_WRITE * fresh) or fresh,
    )


@cache
def _listings() -> dict[str, Listing]:
    package = find_spec("litellm")
    assert package is not None
    file = Path(package.origin or "").with_name("model_prices_and_context_window_backup.json")
    listings: dict[str, Listing] = json.loads(file.read_bytes())
    return listings
