"""How long a reflection's request may be, by the model's context and its price."""

from evofleet.infra.models.prices import highest_price, listing_of
from evofleet.pipelines.config.spec import Spec
from evofleet.pipelines.strategies.protocol import Room

_CHARACTERS_A_TOKEN = 3  # low, so that code and other languages than English fit too
_REQUEST_SHARE = 0.6  # of the context; the reply needs the rest
_EVIDENCE_SHARE = 0.01  # of max_cost, that one request's cases may cost
_EVIDENCE_DOLLARS = 0.05  # the same, without that limit
_LEAST, _MOST = 8000, 120_000  # characters of cases
_MOST_FOR_UNKNOWN_CONTEXT = 48_000


def room_for(spec: Spec, longest_request: int | None) -> Room:
    """Return the room in a request. `longest_request` is what the run has learned, if anything."""
    room, model = Room(), spec.reflection_model
    listing = listing_of(model.name) if model and not model.function else {}
    if context := listing.get("max_input_tokens"):
        room.request = within_context(context)
    if price := (model and model.price) or highest_price(listing):
        limit = spec.limits.max_cost
        dollars = _EVIDENCE_SHARE * limit if limit else _EVIDENCE_DOLLARS
        most = _MOST if context else _MOST_FOR_UNKNOWN_CONTEXT
        affordable = _CHARACTERS_A_TOKEN * dollars / price.of(1, 0) if price.input else most
        room.evidence = int(min(most, max(_LEAST, affordable)))
    room.request = min(room.request, longest_request or room.request)
    return room


def within_context(tokens: int) -> int:
    """Return the characters of the longest request for a context of so many tokens."""
    return int(_REQUEST_SHARE * _CHARACTERS_A_TOKEN * tokens)
