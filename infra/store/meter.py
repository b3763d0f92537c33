"""Every paid call of a job passes here: the cache, the budget and the run's slots."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal
from uuid import uuid4

from evofleet.infra.store.codec import pack, unpack
from evofleet.infra.store.leases import Lease
from evofleet.infra.store.money import nanos
from evofleet.pipelines.facts import Limit
from evofleet.pipelines.spend import Reply

Kind = Literal["eval", "reflection", "judgement"]

_POLL = 0.05  # seconds; only calls of other processes go unannounced


class LeaseLost(Exception):
    """The job is no longer this worker's, so it may start no call."""


class OverBudget(Exception):
    def __init__(self, limit: Limit, call: "Call") -> None:
        super().__init__(limit)
        self.limit, self.kind, self.ceiling = limit, call.kind, call.ceiling


@dataclass(frozen=True)
class Call:
    kind: Kind
    cache_key: str | None = None
    ceiling: float = 0  # the most that it can cost, where the run has a cost limit
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def keys(self) -> tuple[str, ...]:
        return (f"cache:{self.cache_key}", f"flight:{self.cache_key}") if self.cache_key else ()


@dataclass
class Turnstile:
    """Lines up one run's calls in one process, so that slots go to the oldest job first."""

    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    freed: asyncio.Event = field(default_factory=asyncio.Event)


class Meter:
    def __init__(self, lease: Lease, turnstile: Turnstile) -> None:
        self._lease, self._turnstile, self._store = lease, turnstile, lease.run.store
        self._open: set[Call] = set()

    async def reserve(self, call: Call) -> Reply | None:
        """The cached reply, or else None once the call may be sent."""
        while True:
            if call.keys and (cached := await self._store.redis.get(self._store.key(call.keys[0]))):
                return unpack(Reply, cached)
            match await self._await_slot(call):
                case "granted":
                    self._open.add(call)
                    return None
                case "stale":
                    raise LeaseLost
                case "max_evals":
                    raise OverBudget("max_evals", call)
                case "max_cost":
                    raise OverBudget("max_cost", call)
                case "in flight":
                    await asyncio.sleep(_POLL)

    async def answered(self, call: Call, reply: Reply | None = None) -> None:
        """An evaluator's call has no reply, and costs nothing that we can see."""
        if reply is None:
            await self._settle(call, "answered", 0, 0, "")
        else:
            cost = "" if reply.cost is None else nanos(reply.cost)
            await self._settle(call, "answered", reply.tokens, cost, pack(reply))

    async def failed(self, call: Call, *, maybe_billed: bool) -> None:
        await self._settle(call, "lost" if maybe_billed else "refused", 0, 0, "")

    async def delayed(self, model: str, cause: str) -> None:
        """Tells the user, once a model, why the run is slow."""
        await self._lease.warn(
            f"retries of {model}", f"Calls to {model} are retried after: {cause}"
        )

    async def abandon(self) -> None:
        """Frees the slots of calls that were cut short."""
        for call in list(self._open):
            await self.failed(call, maybe_billed=True)

    async def renew(self) -> bool:
        """Keeps the lease and the open calls alive. Whether the job is still ours."""
        calls = [
            (call.id, call.kind, self._store.key(call.keys[1]) if call.keys else "")
            for call in self._open
        ]
        return bool(await self._lease.call("renew", *chain.from_iterable(calls)))

    async def _await_slot(self, call: Call) -> str:
        limits, holdback = self._lease.spec.limits, self._lease.job.holdback
        evals = limits.max_evals - holdback.evals if limits.max_evals else ""
        cost = nanos(limits.max_cost - holdback.cost) if limits.max_cost else ""
        arguments = (call.id, call.kind, nanos(call.ceiling), limits.concurrency, evals, cost)
        async with self._turnstile.line:
            while True:
                self._turnstile.freed.clear()
                answer: bytes = await self._lease.call("reserve", *arguments, shared=call.keys)
                if answer != b"busy":
                    return answer.decode()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._turnstile.freed.wait(), _POLL)

    async def _settle(
        self, call: Call, ending: str, tokens: int, cost: int | str, reply: bytes | str
    ) -> None:
        arguments = (call.id, call.kind, ending, tokens, cost, reply)
        await self._lease.run.call("settle", *arguments, shared=call.keys)
        self._open.discard(call)
        self._turnstile.freed.set()
