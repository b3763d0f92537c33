"""Where a call is charged. Every paid call passes the cache, the budget and the limiter here."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from weakref import WeakValueDictionary

from evofleet.infra.durations import millis
from evofleet.infra.store.calls import (
    NO_SIGNAL,
    Allowance,
    Call,
    Kind,
    Lane,
    Reply,
    Settlement,
    Signal,
)
from evofleet.infra.store.money import nanos
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.config.spec import USUAL_CONCURRENCY
from evofleet.pipelines.state.log_entries import Limit

_POLL = 0.05  # seconds between looks at a call that another task is making


class LeaseLost(Exception):
    """This worker may start no more calls for the job: it was taken back, or the worker leaves."""


class OverBudget(Exception):
    """The run's budget has no room for this call."""

    def __init__(self, limit: Limit, call: Call) -> None:
        super().__init__(limit)
        self.limit, self.ceiling = limit, call.ceiling
        self.kind: Kind = call.kind


class _WaitQueue:
    """A wait queue orders one run's calls to each model, so that the oldest job gets a slot."""

    def __init__(self) -> None:
        self.turns = defaultdict[Lane | None, asyncio.Lock](asyncio.Lock)
        self.waiting = Counter[Lane | None]()
        self.freed = asyncio.Event()


class WaitQueues:
    """These hold a process's waiting calls. Only slots that other processes free are polled for."""

    def __init__(self) -> None:
        self.closed = False
        self._by_run = WeakValueDictionary[str, _WaitQueue]()

    def of(self, run: str) -> _WaitQueue:
        return self._by_run.setdefault(run, _WaitQueue())

    def wake(self, run: str) -> None:
        """Have the first waiting calls of a run ask for a slot again."""
        if queue := self._by_run.get(run):
            queue.freed.set()
            queue.freed = asyncio.Event()


class Meter:
    """A meter reserves and settles the calls that are made under one lease."""

    def __init__(self, lease: Lease, queues: WaitQueues) -> None:
        self._lease, self._run = lease, lease.run
        self._queues, self._queue = queues, queues.of(lease.run.name)
        self._open: dict[Call, int] = {}  # with the lane's epoch that each began in
        limits, reserved = lease.spec.limits, lease.job.holdback
        self._for_models = Allowance(
            open_calls=limits.concurrency,
            evals=limits.max_evals - reserved.evals if limits.max_evals else None,
            nanos=nanos(limits.max_cost - reserved.cost) if limits.max_cost else None,
            priority=limits.priority,
        )
        # No limiter stands before the user's evaluator, so its calls always need a bound.
        bound = limits.concurrency or USUAL_CONCURRENCY
        self._for_evaluators = self._for_models._replace(open_calls=bound)

    async def reserve(self, call: Call) -> Reply | None:
        """Return the cached reply, or else None once the call may be sent."""
        while True:
            if call.cache_key and (cached := await self._run.cached(call.cache_key)):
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
        """Charge a call its reply's cost. An evaluator's has no reply, and no cost that we see."""
        if reply is None:
            return await self._settle(call, Settlement("answered", millis=millis(seconds)))
        settlement = Settlement(
            "answered",
            tokens=reply.tokens,
            nanos=None if reply.cost is None else nanos(reply.cost),
            millis=millis(seconds),
            # A server that is set up wrongly gives empty replies, which must not outlive the fix.
            reply=reply if reply.text.strip() or reply.cut_off else None,
            signal=("answered", seconds),
            rated_tokens=reply.tokens or call.tokens,
        )
        return await self._settle(call, settlement)

    async def failed(self, call: Call, *, maybe_billed: bool, signal: Signal = NO_SIGNAL) -> None:
        """Refund a call, or keep its ceiling reserved where it may have been billed."""
        if maybe_billed:
            await self._settle(call, Settlement("lost", signal=signal, rated_tokens=call.tokens))
        else:
            await self._settle(call, Settlement("refused", signal=signal))

    async def delayed(self, model: str, cause: str) -> None:
        """Tell the user, once for each model, why the run is slow."""
        await self._lease.warn(
            f"retries of {model}", f"Calls to {model} are retried after: {cause}"
        )

    async def overcharged(self, model: str) -> None:
        """Tell the user, once for each model, that its calls are charged their ceilings."""
        await self._lease.warn(
            f"usage of {model}",
            f"{model} reports no usage. Its tokens are not counted, and each call is charged the "
            "most that it could cost, so the run's cost is an upper bound.",
        )

    async def abandon(self) -> None:
        """Free the slots of calls that were cut short."""
        for call in list(self._open):
            await self.failed(call, maybe_billed=True)

    async def renew(self) -> bool:
        """Keep the lease and the open calls alive. Return whether the replies are still wanted."""
        return await self._run.renew(self._lease.holder, self._open)

    async def _await_slot(self, call: Call) -> str:
        """Return the store's first answer other than "busy". While none waits, all ask at once."""
        queue = self._queue
        if not queue.waiting[call.lane] and (answer := await self._ask(call, waits=False)):
            return answer
        queue.waiting[call.lane] += 1
        try:
            async with queue.turns[call.lane]:
                while not (answer := await self._ask(call, waits=True)):
                    pass
        finally:
            queue.waiting[call.lane] -= 1
        return answer

    async def _ask(self, call: Call, *, waits: bool) -> str | None:
        """Ask the store for a slot once. Return None where there is none yet."""
        if self._queues.closed:
            return "stale"
        freed, more_wait = self._queue.freed, self._queue.waiting[call.lane] > 1
        allowance = self._for_models if call.lane else self._for_evaluators
        got = await self._run.reserve(self._lease.holder, call, allowance, more_wait=more_wait)
        if got.answer == "granted":
            self._open[call] = got.epoch
        if got.answer != "busy":
            return got.answer
        self._queues.wake(got.next_run)
        if waits:
            with suppress(TimeoutError):
                async with asyncio.timeout(got.retry_after):
                    await freed.wait()
        return None

    async def _settle(self, call: Call, settlement: Settlement) -> None:
        next_run = await self._run.settle(call, self._open.get(call, -1), settlement)
        self._open.pop(call, None)
        self._queues.wake(self._run.name)
        self._queues.wake(next_run)
