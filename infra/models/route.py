"""Where a model's calls go, and by which transport."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evofleet.infra.models.prices import Listing, highest_price
from evofleet.infra.models.request import Request
from evofleet.infra.redaction import redact
from evofleet.infra.store.calls import Lane, Reply
from evofleet.pipelines.config.spec import Model, Price
from evofleet.pipelines.errors import BadInput


@dataclass(frozen=True)
class Route:
    """A model resolved to an endpoint and a transport."""

    transport: Literal["direct", "litellm", "function"]
    model: str  # as provider/model, however the run spells it
    endpoint: str  # all that decides where a call goes; empty for the provider's own
    has_key: bool  # whether the environment holds one for this very provider
    send: Callable[[Request], Awaitable[Reply]] = field(repr=False)  # one attempt
    listing: Listing = field(default_factory=dict, repr=False)  # its entry in litellm's list
    key: str = field(default="", repr=False)  # to be blanked in a reply that repeats it

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def keyless(self) -> bool:
        """An `openai/` model with no API key can only be on a server of the user's own."""
        return self.provider == "openai" and not self.has_key

    @cached_property
    def lane(self) -> Lane:
        """The rate limiter's bucket for this model and endpoint."""
        return Lane(self.model, redact(self.endpoint))

    def price(self, model: Model, read: int = 0) -> Price:
        """Return the highest rates for up to `read` input tokens, or raise `BadInput`."""
        if price := highest_price(self.listing, model.price, read):
            return price
        raise BadInput(
            f"the run needs a price, and litellm lists none for {model.name}. Give task_price, "
            "reflection_price or judge_price, in dollars for a million input and output tokens"
        )
