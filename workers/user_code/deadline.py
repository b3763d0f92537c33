"""The deadline of the user's code, which does not run while that code waits for a model."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from evofleet.pipelines.scoring.objectives import Unusable


class TimedOut(Unusable):
    """The user's code did not return in time."""


class Deadline:
    """A limit on the seconds that the user's code takes. None is no limit.

    A slow provider or a rate limit is not the candidate's fault, so the time of metered calls is
    not counted. `pauses` says whether there can be any.
    """

    def __init__(self, seconds: float | None, *, pauses: bool = False) -> None:
        self.seconds, self.pauses = seconds, pauses
        self._left, self._open_pauses = seconds, 0
        self._timeout: asyncio.Timeout | None = None

    @asynccontextmanager
    async def enforced(self) -> AsyncIterator[None]:
        """Cancel the block when the time is up, and raise `TimedOut`."""
        try:
            self._left = self.seconds
            async with asyncio.timeout(None if self._open_pauses else self._left) as self._timeout:
                yield
        except TimeoutError:
            if not (self._timeout and self._timeout.expired()):
                raise
            problem = f"it did not return within metric_timeout ({self.seconds:g} s)"
            raise TimedOut(problem) from None
        finally:
            self._timeout = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock until every such block has ended."""
        now = asyncio.get_running_loop().time
        if self._timeout and not self._timeout.expired() and (end := self._timeout.when()):
            self._left = end - now()
            self._timeout.reschedule(None)
        self._open_pauses += 1
        try:
            yield
        finally:
            self._open_pauses -= 1
            is_running = self._timeout and not (self._open_pauses or self._timeout.expired())
            if self._timeout and is_running and self._left is not None:
                self._timeout.reschedule(now() + self._left)
