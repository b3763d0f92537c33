"""A worker's model calls, with their deadline and the only retry loop."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from evofleet.infra.models.failures import CallFailed, backoff
from evofleet.infra.models.health import Health
from evofleet.infra.models.prompt_cache import Warmups
from evofleet.infra.models.reply_limits import ReplyLengths
from evofleet.infra.models.request import Request
from evofleet.infra.models.route import Route
from evofleet.infra.models.routing import Routes
from evofleet.infra.store.call_accounting import Meter
from evofleet.infra.store.calls import Call, Reply, Signal
from evofleet.infra.store.money import dollars, nanos
from evofleet.pipelines.config.spec import Model
from evofleet.pipelines.data.messages import text_of

_FIRST_CONTACT_RETRIES = 2  # an endpoint that has never answered is more likely a typo than down
_SHORTEST_COOLDOWN, _LONGEST_COOLDOWN = 1, 60  # seconds that a 429 keeps its slot closed
_MOST_SERIES = 1024  # runs and roles whose reply lengths are remembered
_QUIET_WAIT = 1.25  # seconds; one quick retry is routine, and not worth a warning
_SHORTEST_KEY = 12  # characters; a shorter one is a placeholder, such as "lm-studio"
_EMPTIED = {"text": "", "calling": "", "cut_off": False}


@dataclass(frozen=True)
class Answer:
    """A model's reply, with the time that it took."""

    reply: Reply
    seconds: float | None  # None for a cache hit


class Gateway:
    """The sender of all the model calls of one worker process."""

    def __init__(self, routes: Routes, jitter_seed: int | None = None) -> None:
        self._health: defaultdict[tuple[str, str], Health] = defaultdict(Health)
        self._lengths = lru_cache(_MOST_SERIES)(lambda series, kind: ReplyLengths())
        self._rng, self.routes = Random(jitter_seed), routes
        self._warmups = Warmups()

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
        async with lengths.turn(request, price := route.price(request.model)):
            sent = lengths.shortened(request)
            while True:
                answer = await self._send(request, sent, route, meter)
                if answer.seconds is None:
                    return answer
                lengths.add(answer.reply, sent, price)
                if sent is request or not answer.reply.cut_off:
                    return answer
                sent = request

    async def _send(self, asked: Request, request: Request, route: Route, meter: Meter) -> Answer:
        """Send `request` until it is answered, and cache the reply as that to `asked`."""
        model, lane = request.model, route.lane
        health, cache_key = (
            self._health[model.name, route.endpoint],
            asked.cache_key(route.endpoint),
        )
        ceiling, attempts, answers = _ceiling(request, route), 0, health.answers
        while True:
            call = Call(request.kind, cache_key, ceiling, lane, request.tokens())
            try:
                async with self._warmups.turn(meter.run_name, request, route) as sent:
                    if cached := await meter.reserve(call):
                        return Answer(cached, None)
                    sent()
                    started = time.monotonic()
                    if not attempts:
                        answers = health.answers
                    reply = await _attempt(request, route)
            except CallFailed as failure:
                await _charge_failure(meter, call, model, failure)
                if failure.kind == "cut_off":
                    return Answer(Reply(text="", cut_off=True), time.monotonic() - started)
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
            is_dropped = reply.cut_off and request is not asked  # an empty reply is not cached
            kept = reply.model_copy(update=_EMPTIED) if is_dropped else reply
            await meter.answered(call, kept, seconds)
            await _warn_of_cost(meter, call, model, reply.cost and reply.cost - reply.saving)
            return Answer(reply, seconds)


def _ceiling(request: Request, route: Route) -> float:
    """Return what a call reserves: 0 without a cost limit, and else always a little.

    A model that is listed as free may still report a cost.
    """
    if not request.capped:
        return 0
    return max(dollars(1), request.ceiling(route.price(request.model, request.most_read)))


async def _charge_failure(meter: Meter, call: Call, model: Model, failure: CallFailed) -> None:
    if bill := failure.bill:
        await meter.billed(call, bill.read + bill.written, bill.cost, _signal(failure))
        await _warn_of_cost(meter, call, model, bill.cost)
    else:
        await meter.failed(call, maybe_billed=failure.maybe_billed, signal=_signal(failure))


async def _warn_of_cost(meter: Meter, call: Call, model: Model, paid: float | None) -> None:
    if call.ceiling and paid is None:
        await meter.overcharged(model.name)
    elif call.ceiling and paid and nanos(paid) > nanos(call.ceiling):
        await meter.overran(model.name, paid, call.ceiling)


async def _attempt(request: Request, route: Route) -> Reply:
    """Send the request once, within the model's timeout."""
    try:
        async with asyncio.timeout(request.model.timeout):
            return _without_key(await route.send(request), route.key)
    except TimeoutError as error:
        message = f"no reply within {request.model.timeout:g} s"
        raise CallFailed("transient", message, maybe_billed=True) from error


def _without_key(reply: Reply, key: str) -> Reply:
    """Blank the key in a reply. Other secrets were never sent, and might be ordinary words."""
    texts = {name: value for name, value in reply if isinstance(value, str)}
    if len(key) < _SHORTEST_KEY or not any(key in text for text in texts.values()):
        return reply
    return reply.model_copy(update={n: text.replace(key, "[api_key]") for n, text in texts.items()})


def _signal(failure: CallFailed) -> Signal:
    """Return what the rate limiter should learn from a failure: whether to back off, how long."""
    cooldown = min(max(failure.retry_after, _SHORTEST_COOLDOWN), _LONGEST_COOLDOWN)
    return ("throttled", cooldown) if failure.throttled else ("", 0)


def _retries(model: Model, failure: CallFailed, health: Health) -> int:
    never_reached = failure.kind == "unreachable" and not health.answers
    return min(model.retries, _FIRST_CONTACT_RETRIES) if never_reached else model.retries
