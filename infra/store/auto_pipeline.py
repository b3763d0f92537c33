"""Commands that are due at the same time share one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

Command = tuple[Any, ...]


class AutoPipeline:
    """This sends commands in batches. Those that come during a trip go with the next one.

    `send` must return a result or an exception for each command.
    """

    def __init__(self, send: Callable[[list[Command]], Awaitable[Sequence[Any]]]) -> None:
        self._send = send
        self._waiting: list[tuple[Command, asyncio.Future[Any]]] = []
        self._driver: asyncio.Task[None] | None = None

    async def __call__(self, *command: Any) -> Any:
        self._waiting.append((command, reply := asyncio.get_running_loop().create_future()))
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        return await reply

    def stop(self) -> None:
        if self._driver:
            self._driver.cancel()

    async def _drive(self) -> None:
        while batch := [each for each in self._waiting if not each[1].cancelled()]:
            self._waiting = []
            try:
                results = await self._send([command for command, _ in batch])
            except Exception as error:  # noqa: BLE001  (each caller gets it)
                results = [error] * len(batch)
            for (_, reply), result in zip(batch, results, strict=True):
                if not reply.cancelled():
                    (reply.set_exception if isinstance(result, Exception) else reply.set_result)(
                        result
                    )
