"""Requests that are due at about the same time share one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate
from math import inf
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_ENOUGH = 8  # requests in a batch, from which waiting for more saves little


class AutoPipeline(Generic[T]):
    """A sender of requests in ordered batches. Those that come during a trip go with the next.

    `send` gets at most `most` requests, and must return a result or an exception for each. A batch
    also ends with the request that brings its `share` of a full batch to 1.
    """

    def __init__(
        self,
        send: Callable[[list[T]], Awaitable[Sequence[Any]]],
        most: int | None = None,
        share: Callable[[T], float] = lambda _: 0,
    ) -> None:
        self._send, self._most, self._share = send, most, share
        self._waiting: list[tuple[T, asyncio.Future[Any]]] = []
        self._driver: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._due = inf  # when the next batch must leave

    def __call__(self, request: T, within: float = 0) -> asyncio.Future[Any]:
        """Return the request's future result. It may wait `within` seconds for others to join."""
        loop = asyncio.get_running_loop()
        self._waiting.append((request, reply := loop.create_future()))
        if not within or len(self._waiting) >= _ENOUGH:
            self._start()
        elif (due := loop.time() + within) < self._due:
            self._set_timer(due)
        return reply

    def stop(self) -> None:
        self._set_timer(inf)
        if self._driver:
            self._driver.cancel()

    def _set_timer(self, due: float) -> None:
        if self._timer:
            self._timer.cancel()
        loop, self._due = asyncio.get_running_loop(), due
        self._timer = loop.call_at(due, self._start) if -inf < due < inf else None

    def _start(self) -> None:
        if self._due != -inf:
            self._set_timer(-inf)
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())

    def _next_batch(
        self, wanted: list[tuple[T, asyncio.Future[Any]]]
    ) -> list[tuple[T, asyncio.Future[Any]]]:
        batch = wanted[: self._most]
        totals = accumulate(self._share(request) for request, _ in batch[:-1])
        return batch[: next((n for n, total in enumerate(totals, 1) if total >= 1), None)]

    async def _drive(self) -> None:
        while self._due == -inf:
            wanted = [each for each in self._waiting if not each[1].cancelled()]
            batch = self._next_batch(wanted)
            self._waiting = wanted[len(batch) :]
            if not self._waiting:
                self._due = inf
            try:
                results = await self._send([request for request, _ in batch]) if batch else ()
            except Exception as error:  # noqa: BLE001  (each caller gets it)
                results = [error] * len(batch)
            for (_, reply), result in zip(batch, results, strict=True):
                if not reply.cancelled():
                    (reply.set_exception if isinstance(result, Exception) else reply.set_result)(
                        result
                    )
