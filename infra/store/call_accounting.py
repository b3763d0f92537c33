"""Where a call is charged. Every paid call passes the cache, the budget and the limiter here."""

import asyncio

from evofleet.infra.durations import millis
from evofleet.infra.store.calls import (
    NO_SIGNAL,
    Allowance,
    Call,
    Kind,
    Reply,
    Reservation,
    Settlement,
    Signal,
)
from evofleet.infra.store.money import nanos
from evofleet.infra.store.wait_queues import WaitQueue, WaitQueues
from evofleet.infra.store.worker_writes import Lease
from evofleet.pipelines.config.spec import USUAL_CONCURRENCY
from evofleet.pipelines.state.log_entries import Limit

_POLL = 0.05  # seconds between looks at a call that another task is making
# While a job waits for other replies anyway, a write may wait for others to share its script: this
# share of its call's latency, and at most these seconds. It is less where a call needs the slot.
_SLACK, _SLACK_WHEN_FULL, _MOST_SLACK = 0.1, 0.03, 0.1


class LeaseLost(Exception):
    """The worker may start no more calls for the job: it was taken back, or the worker leaves."""


class OverBudget(Exception):
    """The run's budget has no room for this call."""

    def __init__(self, limit: Limit, call: Call) -> None:
        super().__init__(limit)
        self.limit, self.ceiling = limit, call.ceiling
        self.kind: Kind = call.kind


class Meter:
    """A meter reserves and settles the calls that are made under one lease."""

    def __init__(self, lease: Lease, queues: WaitQueues) -> None:
        self._lease, self._run = lease, lease.run
        self._queues, self._by_lane = queues, queues.of(lease.run.name)
        self._open: dict[Call, int] = {}  # with the lane's epoch that each began in
        self._unanswered: set[Call] = set()  # the calls to models that are with their provider
        self._seen_open: set[Call] = set()  # at the last renewal
        self._slack = 0.0
        limits, reserved = lease.spec.limits, lease.job.reserved
        self._for_models = Allowance(
            open_calls=limits.concurrency,
            evals=limits.max_evals - reserved.evals if limits.max_evals else None,
            nanos=nanos(limits.max_cost - reserved.cost) if limits.max_cost else None,
            priority=limits.priority,
        )
        # No limiter stands before the user's evaluator, so its calls always need a bound.
        bound = limits.concurrency or USUAL_CONCURRENCY
        self._for_evaluators = self._for_models._replace(open_calls=bound)

    @property
    def run_name(self) -> str:
        return self._run.name

    @property
    def slack(self) -> float:
        """The seconds that a write may wait for others. The job's last has none."""
        return self._slack if self._unanswered else 0

    async def reserve(self, call: Call) -> Reply | None:
        """Return the cached reply, or else None once the call may be sent."""
        # An agent waits for each turn, so it saves a round trip: the store says if it is cached.
        may_be_cached = bool(call.cache_key) and (
            call.kind != "turn" or bool(self._by_lane.of(call))
        )
        while True:
            if may_be_cached and (cached := await self._run.cached(call.cache_key)):
                return cached
            may_be_cached = bool(call.cache_key)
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
            nanos=None if reply.cost is None else nanos(reply.cost - reply.saving),
            saving=nanos(reply.saving),
            millis=millis(seconds),
            # A server that is set up wrongly gives empty replies, which must not outlive the fix.
            reply=None if reply.is_empty else reply.model_copy(update={"saving": 0}),
            signal=("answered", seconds),
            rated_tokens=reply.tokens or call.tokens,
        )
        share = _SLACK_WHEN_FULL if any(self._by_lane.values()) else _SLACK
        # An episode's next turn waits for this write.
        self._slack = 0 if call.kind == "turn" else min(share * seconds, _MOST_SLACK)
        self._unanswered.discard(call)
        return await self._settle(call, settlement, self.slack)

    async def failed(self, call: Call, *, maybe_billed: bool, signal: Signal = NO_SIGNAL) -> None:
        """Refund a call, or keep its ceiling reserved where it may have been billed."""
        if maybe_billed:
            await self._settle(call, Settlement("lost", signal=signal, rated_tokens=call.tokens))
        else:
            await self._settle(call, Settlement("refused", signal=signal))

    async def billed(self, call: Call, tokens: int, cost: float | None, signal: Signal) -> None:
        """Charge a call that failed what its response says."""
        paid = None if cost is None else nanos(cost)
        await self._settle(
            call, Settlement("billed", tokens, paid, signal=signal, rated_tokens=tokens)
        )

    async def delayed(self, model: str, cause: str) -> None:
        """Tell the user, once for each model, why the run is slow."""
        await self._lease.warn(
            f"retries of {model}", f"Calls to {model} are retried after: {cause}"
        )

    async def overcharged(self, model: str) -> None:
        """Tell the user, once for each model, that its calls are charged their ceilings."""
        await self._lease.warn(
            f"usage of {model}",
            f"A reply of {model} has no usable token counts. Each such call is charged the most "
            "that it could cost, so the run's cost is an upper bound.",
        )

    async def overran(self, model: str, cost: float, ceiling: float) -> None:
        """Tell the user, once for each model, that a call cost more than its ceiling."""
        await self._lease.warn(
            f"ceiling of {model}",
            f"A call to {model} cost ${cost:.4g}, though its price and max_tokens allow at most "
            f"${ceiling:.4g}. The provider may bill reasoning beyond max_tokens, or at another "
            "price. The run now reserves more for each call.",
        )

    async def abandon(self) -> None:
        """Free the slots of calls that were cut short."""
        for call in list(self._open):
            await self.failed(call, maybe_billed=True)

    async def renew(self) -> bool:
        """Keep the lease and the open calls alive. Return whether the replies are still wanted.

        A call that began since the last renewal has nearly all of its first lease left.
        """
        older = [call for call in self._open if call in self._seen_open]
        self._seen_open = set(self._open)
        return await self._run.renew(self._lease.holder, older)

    async def _await_slot(self, call: Call) -> str:
        """Return the store's first answer other than "busy". While none waits, all ask at once."""
        queue, within = self._by_lane.of(call), 0.0
        room, retry_after = 1, 0.0  # a call that fails or is cancelled passes its turn on
        try:
            if queue:
                within = await queue.sleep(call)
            while True:
                frees = queue.frees
                got = await self._ask(call, queue, within)
                if got.answer != "busy":
                    room, retry_after = got.room, got.retry_after
                    return got.answer
                woken = queue.sleep(call)
                queue.poll_after(got.retry_after)
                if queue.frees != frees:  # a slot came free meanwhile, and may have woken no call
                    queue.wake_first()
                self._queues.wake(got.next_run)
                within = await woken
        finally:
            queue.leave(call)
            queue.wake_first(room)
            queue.poll_after(retry_after)

    async def _ask(self, call: Call, queue: WaitQueue, within: float) -> Reservation:
        """Ask the store for a slot once."""
        if self._queues.closed:
            return Reservation("stale")
        allowance = self._for_models if call.lane else self._for_evaluators
        more_wait = queue.has_calls_behind(call)
        got = await self._run.reserve(
            self._lease.holder, call, allowance, more_wait=more_wait, within=within
        )
        if got.answer == "granted":
            self._open[call] = got.epoch
            if call.lane:
                self._unanswered.add(call)
        return got

    async def _settle(self, call: Call, settlement: Settlement, within: float = 0) -> None:
        self._unanswered.discard(call)
        # The woken call asks after this settlement is queued, so one script does both.
        self._queues.wake(self._run.name, within)
        next_run = await self._run.settle(call, self._open.get(call, -1), settlement, within)
        self._open.pop(call, None)
        if next_run != self._run.name:
            self._queues.wake(next_run)
