"""A worker's model calls, with their deadline and the only retry loop."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from evofleet.infra.models.failures import CallFailed, backoff
from evofleet.infra.models.health import Health
from evofleet.infra.models.reply_limits import ReplyLengths
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.routing import Routes
from evofleet.infra.store.call_accounting import Meter
from evofleet.infra.store.calls import Call, Reply, Signal
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.messages import text_of

_FIRST_CONTACT_RETRIES = 2  # an endpoint that has never answered is more likely a typo than down
_SHORTEST_COOLDOWN, _LONGEST_COOLDOWN = 1, 60  # seconds that a 429 keeps its slot closed
_MOST_SERIES = 1024  # runs and roles whose reply lengths are remembered
_QUIET_WAIT = 1.25  # seconds; one quick retry is routine, and not worth a warning


@dataclass(frozen=True)
class Answer:
    """A model's reply, with the time that it took."""

    reply: Reply
    seconds: float | None  # None for a cache hit


class Gateway:
    """The sender of all the model calls of one worker process."""

    def __init__(self) -> None:
        self._health: defaultdict[tuple[str, str], Health] = defaultdict(Health)
        self._lengths = lru_cache(_MOST_SERIES)(lambda series, kind: ReplyLengths())
        self._rng, self.routes = Random(), Routes()

    async def ask(self, request: Request, route: Route, meter: Meter) -> Answer:
        """Return the reply to `request`, from the cache or from the model.

        `meter` charges each attempt to the run before it is sent, and settles it afterwards. A
        `CallFailed` of the kind "fatal" means that the run must stop; any other fails this request
        alone.

        Under a cost limit the call may first be sent with a lower limit on its reply, so that it
        reserves less. A reply that this cuts off is paid for, dropped, and asked for in full.
        """
        if not request.series:
            return await self._send(request, request, route, meter)
        lengths = self._lengths(request.series, request.kind)
        sent = lengths.shortened(request)
        while True:
            answer = await self._send(request, sent, route, meter)
            if answer.seconds is None:
                return answer
            lengths.add(answer.reply.cost or 0, route.price(request.model))
            if sent is request or not answer.reply.cut_off:
                return answer
            sent = request

    async def _send(self, asked: Request, request: Request, route: Route, meter: Meter) -> Answer:
        """Send `request` until it is answered, and cache the reply as that to `asked`."""
        model = request.model
        ceiling = request.ceiling(route.price(model)) if request.capped else 0
        health, cache_key = (
            self._health[model.name, route.endpoint],
            asked.cache_key(route.endpoint),
        )
        lane = route.lane
        attempts, answers = 0, health.answers
        while True:
            call = Call(request.kind, cache_key, ceiling, lane, request.tokens())
            if cached := await meter.reserve(call):
                return Answer(cached, None)
            started = time.monotonic()
            if not attempts:
                answers = health.answers
            try:
                reply = await _attempt(request, route)
            except CallFailed as failure:
                await meter.failed(call, maybe_billed=failure.maybe_billed, signal=_signal(failure))
                attempts += 1
                where = f"{model.name} at {lane.endpoint}" if lane.endpoint else model.name
                if failure.kind not in ("transient", "unreachable"):
                    raise CallFailed(failure.kind, f"{where}: {failure}") from failure
                health.failed(text_of(request.messages[-1]))
                if attempts > _retries(model, failure, health):
                    down = failure.kind == "unreachable" or health.is_down(answers)
                    message = f"{where}: gave up at attempt {attempts}: {failure}"
                    raise CallFailed("fatal" if down else "transient", message) from failure
                answers = health.answers
                wait = backoff(attempts - 1, failure, self._rng)
                if wait > _QUIET_WAIT:
                    await meter.delayed(where, str(failure))
                await asyncio.sleep(wait)
                continue
            seconds = time.monotonic() - started
            health.answered()
            if request.capped and reply.cost is None:  # no usage was reported: assume the worst
                reply = reply.model_copy(update={"cost": ceiling})
                await meter.overcharged(model.name)
            is_dropped = reply.cut_off and request is not asked  # an empty reply is not cached
            kept = Reply(text="", tokens=reply.tokens, cost=reply.cost) if is_dropped else reply
            await meter.answered(call, kept, seconds)
            return Answer(reply, seconds)


async def _attempt(request: Request, route: Route) -> Reply:
    """Send the request once, within the model's timeout."""
    try:
        async with asyncio.timeout(request.model.timeout):
            return await route.send(request)
    except TimeoutError as error:
        message = f"no reply within {request.model.timeout:g} s"
        raise CallFailed("transient", message, maybe_billed=True) from error


def _signal(failure: CallFailed) -> Signal:
    """Return what the rate limiter should learn from a failure: whether to back off, how long."""
    cooldown = min(max(failure.retry_after, _SHORTEST_COOLDOWN), _LONGEST_COOLDOWN)
    return ("throttled", cooldown) if failure.throttled else ("", 0)


def _retries(model: Model, failure: CallFailed, health: Health) -> int:
    never_reached = failure.kind == "unreachable" and not health.answers
    return min(model.retries, _FIRST_CONTACT_RETRIES) if never_reached else model.retries
