"""A worker process's way to the models: the deadline, and the only retry loop."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from random import Random

from evofleet.infra.models import transport
from evofleet.infra.models.failures import CallFailed, backoff
from evofleet.infra.models.health import Health
from evofleet.infra.models.request import Request
from evofleet.infra.secrets import redact
from evofleet.infra.store.limiter import Lane
from evofleet.infra.store.meter import Call, Meter, Signal
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.spec import Model, Price
from evofleet.pipelines.spend import Reply

_FIRST_CONTACT_RETRIES = 2  # an endpoint that has never answered is more likely a typo than down
_SHORTEST_COOLING, _LONGEST_COOLING = 1, 60  # seconds that a 429 shuts its slot for
_QUIET_WAIT = 1.25  # seconds; one quick retry is routine, and not worth a warning


@dataclass(frozen=True)
class Answer:
    reply: Reply
    seconds: float | None  # None for a cache hit


class Gateway:
    def __init__(self) -> None:
        self._health: defaultdict[tuple[str, str], Health] = defaultdict(Health)
        self._rng = Random()

    async def ask(self, request: Request, meter: Meter) -> Answer:
        """Raises `CallFailed` as "fatal" where the run must stop, else for this request alone."""
        model = request.model
        route = transport.route_of(model.name, model.api_base)
        ceiling = request.ceiling(price_of(model)) if request.capped else 0
        health, cache_key = (
            self._health[model.name, route.endpoint],
            request.cache_key(route.endpoint),
        )
        lane = _lane_of(route)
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
                health.failed(request.messages[-1]["content"])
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
            await meter.answered(call, reply, seconds)
            return Answer(reply, seconds)


def price_of(model: Model) -> Price:
    price = model.price or transport.route_of(model.name, model.api_base).price
    if price is None:
        raise BadInput(
            f"the run needs a price, and litellm lists none for {model.name}. Give task_price, "
            "reflection_price or judge_price, in dollars for a million input and output tokens"
        )
    return price


@cache
def _lane_of(route: transport.Route) -> Lane:
    return Lane(route.model, redact(route.endpoint))


async def _attempt(request: Request, route: transport.Route) -> Reply:
    try:
        async with asyncio.timeout(request.model.timeout):
            return await transport.send(request, route)
    except TimeoutError as error:
        message = f"no reply within {request.model.timeout:g} s"
        raise CallFailed("transient", message, maybe_billed=True) from error


def _signal(failure: CallFailed) -> Signal:
    cooling = min(max(failure.retry_after, _SHORTEST_COOLING), _LONGEST_COOLING)
    return ("throttled", cooling) if failure.throttled else ("", 0)


def _retries(model: Model, failure: CallFailed, health: Health) -> int:
    never_reached = failure.kind == "unreachable" and not health.answers
    return min(model.retries, _FIRST_CONTACT_RETRIES) if never_reached else model.retries
