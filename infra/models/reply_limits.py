"""A first, lower limit on a reply's tokens, learned from the replies so far.

Under a cost limit each open call reserves its longest reply, which is often fifty times a usual
one. The last third of a small budget could then be spent only a few calls at a time.
"""

from dataclasses import dataclass, replace
from math import ceil

from evofleet.infra.models.request import Request
from evofleet.pipelines.config.spec import REPLY_LIMITS, Price

_FEWEST_REPLIES = 4
_HEADROOM = 1.5  # times the longest reply so far
_LOWEST = 512  # tokens
# Each can hold a thinking budget, which must stay below the limit.
_THINKING = {"thinking", "reasoning_effort", "extra_body"}


@dataclass
class ReplyLengths:
    """The replies of one run's model, as this process has seen them."""

    count: int = 0
    longest: float = 0  # an upper bound on its tokens: its whole cost at the price of output

    def add(self, cost: float, price: Price) -> None:
        if price.output:
            self.count += 1
            self.longest = max(self.longest, cost / price.of(0, 1))

    def shortened(self, request: Request) -> Request:
        """Return the request with a lower limit on its reply, or itself if none would help."""
        params, limit = request.model.params, max(_LOWEST, ceil(_HEADROOM * self.longest))
        if self.count < _FEWEST_REPLIES or params.keys() & _THINKING:
            return request
        lower = {
            name: limit
            for name in REPLY_LIMITS
            if isinstance(own := params.get(name), int) and own > limit
        }
        if not lower:
            return request
        return replace(request, model=request.model.model_copy(update={"params": params | lower}))
