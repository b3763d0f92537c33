from datetime import date

import pytest

from evofleet.infra.models.billing import bill_of
from evofleet.infra.models.prices import deprecation, highest_price, listing_of
from evofleet.pipelines.config.spec import Model, Price

LISTING = {
    "input_cost_per_token": 2,
    "input_cost_per_token_above_1k_tokens": 4,
    "input_cost_per_token_ultrafast": 12,
    "cache_read_input_token_cost": 1,
    "cache_creation_input_token_cost": 3,
    "cache_creation_input_token_cost_above_12hr": 30,
    "output_cost_per_token": 10,
}


def cost(listing=LISTING, price=None, **usage):
    model = Model(name="openai/own", price=price)
    return bill_of({"usage": usage}, model, listing, has_text=True).cost


def test_a_price_follows_the_providers_cache_and_tiers():
    cached = {"prompt_tokens_details": {"cached_tokens": 40}}
    assert cost(prompt_tokens=100, completion_tokens=5, **cached) == 120 + 40 + 50
    assert cost(prompt_tokens=2000, completion_tokens=1) == 8000 + 10
    assert cost(listing_of("hosted_vllm/gpt-5"), prompt_tokens=1, completion_tokens=1) is None
    half = Price(input=1e6, output=5e6)
    assert cost(price=half, prompt_tokens=100, completion_tokens=5, **cached) == 60 + 20 + 25


def test_a_price_in_bands_follows_the_input():
    bands = [
        {"range": [0, 10], "input_cost_per_token": 1, "output_cost_per_token": 2},
        {"range": [10, 99], "input_cost_per_token": 3, "output_cost_per_token": 4},
    ]
    assert cost({"tiered_pricing": bands}, prompt_tokens=5, completion_tokens=1) == 7
    assert cost({"tiered_pricing": bands}, prompt_tokens=20, completion_tokens=1) == 64


def test_a_reservation_takes_only_rates_that_the_call_can_incur():
    assert highest_price(LISTING, read=1000) == Price(input=3e6, output=10e6)
    assert highest_price(LISTING, read=1001) == Price(input=4e6, output=10e6)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"completion_tokens": 1, "completion_tokens_details": {"reasoning_tokens": 9}}, 20 + 100),
        ({"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 8}}, 20 + 90),
        ({"completion_tokens": 1, "cache_read_input_tokens": 50}, 20 + 50 + 10),
        ({"completion_tokens": 1, "cost": {"total_cost": 7}}, 7),
        ({"completion_tokens": 1, "cost": -1}, 20 + 10),
        ({"completion_tokens": 1, "cost": float("nan")}, 20 + 10),
        ({"completion_tokens": 10**400}, None),
        ({"completion_tokens": 0}, None),
        ({"prompt_tokens": 0, "completion_tokens": 1}, None),
    ],
)
def test_odd_usage_is_read_or_is_unknown(usage, expected):
    assert cost(**{"prompt_tokens": 10} | usage) == expected


def test_a_deprecation_is_announced_half_a_year_ahead():
    listing = {"deprecation_date": "2027-01-14", "successor_model": "new"}
    assert deprecation("old", listing, date(2026, 1, 1)) is None
    assert deprecation("old", {}, date(2026, 1, 1)) is None
    near = "The deprecation date of old is near: litellm's list gives 2027-01-14."
    assert deprecation("old", listing, date(2026, 12, 1)) == f"{near} Its successor is new."
    assert "has passed" in deprecation("old", listing, date(2028, 1, 1))


def test_reasoning_and_an_hours_cache_have_their_own_rates():
    listing = LISTING | {
        "output_cost_per_reasoning_token": 40,
        "cache_creation_input_token_cost_above_1hr": 5,
    }
    thought = {"completion_tokens_details": {"reasoning_tokens": 1}}
    assert cost(listing, prompt_tokens=1, completion_tokens=2) == 2 + 20
    assert cost(listing, prompt_tokens=1, completion_tokens=2, **thought) == 2 + 80
    assert highest_price(listing).output == 40e6
    kept = {
        "cache_creation_tokens": 10,
        "cache_creation_token_details": {"ephemeral_1h_input_tokens": 10},
    }
    assert cost(listing, prompt_tokens=10, completion_tokens=1, prompt_tokens_details=kept) == 60


def test_a_dated_model_keeps_its_regions_price():
    body = {"model": "gpt-4o-2024-08-06", "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}
    model, listing = Model(name="azure/eu/gpt-4o"), listing_of("azure/eu/gpt-4o-2024-08-06")
    paid = bill_of(body, model, listing, has_text=False).cost
    assert paid == pytest.approx(1000 * listing["input_cost_per_token"])
    assert paid > 1000 * listing_of("azure/gpt-4o-2024-08-06")["input_cost_per_token"]
