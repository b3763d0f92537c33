"""A first, lower limit on a reply's tokens, learned from the replies so far.

Under a cost limit each open call reserves its longest reply, which is often fifty times a usual
one. The last third of a small budget could then be spent only a few calls at a time.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from math import ceil

from evofleet.infra.models.request import Request
from evofleet.infra.store.calls import Reply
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
    _first: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_FEWEST_REPLIES))

    @asynccontextmanager
    async def turn(self, request: Request, price: Price) -> AsyncIterator[None]:
        """Let only a few rows' calls go with the full limit, which a lost one is charged."""
        is_early = request.kind == "eval" and self.count < _FEWEST_REPLIES
        if is_early and price.output and _lowered(request, _LOWEST):
            async with self._first:
                if self.count < _FEWEST_REPLIES:
                    yield
                    return
        yield

    def add(self, reply: Reply, request: Request, price: Price) -> None:
        """Count a reply. One without usage is as long as its bytes, unless it was cut off."""
        if not price.output:
            return
        unreported = price.of(0, len((reply.calling or reply.text).encode()))
        cost = reply.cost or (request.ceiling(price) if reply.cut_off else unreported)
        self.count += 1
        self.longest = max(self.longest, cost / price.of(0, 1))

    def shortened(self, request: Request) -> Request:
        """Return the request with a lower limit on its reply, or itself if none would help."""
        lower = _lowered(request, max(_LOWEST, ceil(_HEADROOM * self.longest)))
        if self.count < _FEWEST_REPLIES or not lower:
            return request
        params = request.model.params | lower
        return replace(request, model=request.model.model_copy(update={"params": params}))


def _lowered(request: Request, limit: int) -> dict[str, int]:
    """Return the parameters that would lower the request's limit to this one."""
    params = request.model.params
    names = () if params.keys() & _THINKING else REPLY_LIMITS
    return {
        name: limit for name in names if isinstance(own := params.get(name), int) and own > limit
    }
