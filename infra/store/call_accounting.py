"""Every paid call of a job passes here: the cache, the budget, the run's slots and the limiter."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal
from uuid import uuid4
from weakref import WeakValueDictionary

from evofleet.infra.store import cache, limiter
from evofleet.infra.store.codec import pack
from evofleet.infra.store.connection import Argument
from evofleet.infra.store.limiter import Lane
from evofleet.infra.store.money import nanos
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.config.spec import USUAL_CONCURRENCY
from evofleet.pipelines.state.log_entries import Limit
from evofleet.pipelines.state.usage import Reply

Kind = Literal["eval", "reflection", "judgement"]
Signal = tuple[Literal["answered", "throttled", ""], float]  # for the limiter, with its seconds

_POLL = 0.05  # seconds between looks at a call that another task is making
_SILENT: Signal = ("", 0)


class LeaseLost(Exception):
    """This worker may start no more calls for the job: it was taken back, or the worker leaves."""


class OverBudget(Exception):
    def __init__(self, limit: Limit, call: "Call") -> None:
        super().__init__(limit)
        self.limit, self.kind, self.ceiling = limit, call.kind, call.ceiling


@dataclass(frozen=True)
class Call:
    kind: Kind
    cache_key: str = ""
    ceiling: float = 0  # the most that it can cost, where the run has a cost limit
    lane: Lane | None = None  # None for the user's evaluator
    tokens: int = 0  # to expect
    id: str = field(default_factory=lambda: uuid4().hex)


class _Turnstile:
    """Lines up one run's calls to each model, so that slots go to the oldest job first."""

    def __init__(self) -> None:
        self.lines = defaultdict[Lane | None, asyncio.Lock](asyncio.Lock)
        self.waiting = Counter[Lane | None]()
        self.freed = asyncio.Event()


class Turnstiles:
    """A process's waiting calls. Only a slot that another process frees has to be polled for."""

    def __init__(self) -> None:
        self.closed = False
        self._by_run = WeakValueDictionary[str, _Turnstile]()

    def of(self, run: str) -> _Turnstile:
        return self._by_run.setdefault(run, _Turnstile())

    def wake(self, run: str) -> None:
        if turnstile := self._by_run.get(run):
            turnstile.freed.set()
            turnstile.freed = asyncio.Event()


class Meter:
    def __init__(self, lease: Lease, turnstiles: Turnstiles) -> None:
        self._lease, self._store = lease, lease.run.store
        self._turnstiles, self._turnstile = turnstiles, turnstiles.of(lease.run.name)
        self._open: dict[Call, int] = {}  # with the lane's epoch that each began in

    async def reserve(self, call: Call) -> Reply | None:
        """The cached reply, or else None once the call may be sent."""
        while True:
            if call.cache_key and (cached := await cache.get(self._store, call.cache_key)):
                return cached
            match await self._await_slot(call):
                case "granted":
                    return None
                case "stale":
                    raise LeaseLost
                case "max_evals":
                    raise OverBudget("max_evals", call)
                case "max_cost":
                    raise OverBudget("max_cost", call)
                case "in flight":
                    await asyncio.sleep(_POLL)

    async def answered(self, call: Call, reply: Reply | None = None, seconds: float = 0) -> None:
        """An evaluator's call has no reply, and costs nothing that we can see."""
        if reply is None:
            await self._settle(call, ("answered", 0, 0, "", round(1000 * seconds)), _SILENT, 0)
        else:
            cost = "" if reply.cost is None else nanos(reply.cost)
            # A server that is set up wrongly gives empty replies, which must not outlive the fix.
            kept = pack(reply) if reply.text.strip() or reply.cut_off else ""
            account = ("answered", reply.tokens, cost, kept, round(1000 * seconds))
            await self._settle(call, account, ("answered", seconds), reply.tokens or call.tokens)

    async def failed(self, call: Call, *, maybe_billed: bool, signal: Signal = _SILENT) -> None:
        account = ("lost" if maybe_billed else "refused", 0, 0, "", 0)
        await self._settle(call, account, signal, call.tokens if maybe_billed else 0)

    async def delayed(self, model: str, cause: str) -> None:
        """Tells the user, once a model, why the run is slow."""
        await self._lease.warn(
            f"retries of {model}", f"Calls to {model} are retried after: {cause}"
        )

    async def overcharged(self, model: str) -> None:
        await self._lease.warn(
            f"usage of {model}",
            f"{model} reports no usage. Its tokens are not counted, and each call is charged the "
            "most that it could cost, so the run's cost is an upper bound.",
        )

    async def abandon(self) -> None:
        """Frees the slots of calls that were cut short."""
        for call in list(self._open):
            await self.failed(call, maybe_billed=True)

    async def renew(self) -> bool:
        """Keeps the lease and the open calls alive. Whether their replies are still awaited."""
        calls = [(c.id, c.kind, c.cache_key, c.lane.id if c.lane else "") for c in self._open]
        return bool(await self._lease.call("renew", *chain.from_iterable(calls)))

    async def _await_slot(self, call: Call) -> str:
        """While none waits in line, all ask at once."""
        turnstile = self._turnstile
        if not turnstile.waiting[call.lane] and (answer := await self._ask(call, waits=False)):
            return answer
        turnstile.waiting[call.lane] += 1
        try:
            async with turnstile.lines[call.lane]:
                while not (answer := await self._ask(call, waits=True)):
                    pass
        finally:
            turnstile.waiting[call.lane] -= 1
        return answer

    async def _ask(self, call: Call, *, waits: bool) -> str | None:
        """None where there is no slot yet."""
        if self._turnstiles.closed:
            return "stale"
        freed = self._turnstile.freed
        answer, *details = await self._lease.call("reserve", *self._terms(call))
        if answer == b"granted":
            self._open[call] = details[0]
        if answer != b"busy":
            return str(answer.decode())
        millis, first = details
        self._turnstiles.wake(first.decode())
        if waits:
            with suppress(TimeoutError):
                await asyncio.wait_for(freed.wait(), millis / 1000)
        return None

    def _terms(self, call: Call) -> tuple[Argument, ...]:
        limits, holdback, lane = self._lease.spec.limits, self._lease.job.holdback, call.lane
        return (
            *(call.id, call.kind, nanos(call.ceiling), call.cache_key),
            limits.concurrency or ("" if lane else USUAL_CONCURRENCY),
            limits.max_evals - holdback.evals if limits.max_evals else "",
            nanos(limits.max_cost - holdback.cost) if limits.max_cost else "",
            *(int(self._turnstile.waiting[lane] > 1), limits.priority),
            *((lane.id, lane.model_id, lane.title, call.tokens) if lane else ("",)),
        )

    async def _settle(
        self, call: Call, account: tuple[Argument, ...], signal: Signal, tokens: int
    ) -> None:
        run, lane, epoch = self._lease.run, call.lane, self._open.get(call, -1)
        in_lane = (lane.id, lane.model_id, epoch, *signal, tokens - call.tokens) if lane else ("",)
        first, sample = await run.call(
            "settle", call.id, call.kind, call.cache_key, *account, *in_lane
        )
        self._open.pop(call, None)
        if lane and sample:
            await limiter.learn(self._store, lane, sample)
        self._turnstiles.wake(run.name)
        self._turnstiles.wake(first.decode())
