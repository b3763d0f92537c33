"""A worker process's way to the models: the deadline, and the only retry loop."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass
from random import Random

from evofleet.infra.models import transport
from evofleet.infra.models.failures import CallFailed, Kind, backoff
from evofleet.infra.models.request import Request
from evofleet.infra.secrets import redact
from evofleet.infra.store.meter import Call, Meter
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.spec import Model, Price
from evofleet.pipelines.spend import Reply

_FIRST_CONTACT_RETRIES = 2  # an endpoint that has never answered is more likely a typo than down


@dataclass(frozen=True)
class Answer:
    reply: Reply
    seconds: float | None  # None for a cache hit


class Gateway:
    def __init__(self) -> None:
        self._answers: Counter[tuple[str, str | None]] = Counter()
        self._rng = Random()

    async def ask(self, request: Request, meter: Meter) -> Answer:
        """Raises `CallFailed` as "fatal" where the run must stop, else for this request alone."""
        model = request.model
        route, key = transport.route_of(model.name, model.api_base), (model.name, model.api_base)
        ceiling = request.ceiling(price_of(model)) if request.capped else 0
        cache_key, answers = request.cache_key(route.endpoint), self._answers[key]
        attempt = 0
        while True:
            call = Call(request.kind, cache_key, ceiling)
            if cached := await meter.reserve(call):
                return Answer(cached, None)
            started = time.monotonic()
            try:
                reply = await _attempt(request, route)
            except CallFailed as failure:
                await meter.failed(call, maybe_billed=failure.maybe_billed)
                retries = model.retries
                if failure.kind == "unreachable" and not self._answers[key]:
                    retries = min(retries, _FIRST_CONTACT_RETRIES)
                if failure.kind not in ("transient", "unreachable") or attempt >= retries:
                    alone = self._answers[key] > answers
                    raise _final(failure, model, route, attempt + 1, alone) from failure
                await asyncio.sleep(backoff(attempt, failure, self._rng))
                attempt += 1
                continue
            seconds = time.monotonic() - started
            self._answers[key] += 1
            if request.capped and reply.cost is None:  # no usage was reported: assume the worst
                reply = reply.model_copy(update={"cost": ceiling})
            await meter.answered(call, reply)
            return Answer(reply, seconds)


def price_of(model: Model) -> Price:
    price = model.price or transport.route_of(model.name, model.api_base).price
    if price is None:
        raise BadInput(
            f"max_cost needs a price, and litellm lists none for {model.name}. Give task_price "
            "or reflection_price, in dollars for a million input and output tokens"
        )
    return price


async def _attempt(request: Request, route: transport.Route) -> Reply:
    try:
        async with asyncio.timeout(request.model.timeout):
            return await transport.send(request, route)
    except TimeoutError as error:
        message = f"no reply within {request.model.timeout:g} s"
        raise CallFailed("transient", message, maybe_billed=True) from error


def _final(
    failure: CallFailed, model: Model, route: transport.Route, attempts: int, alone: bool
) -> CallFailed:
    """Spent retries fail one example if it is `alone` in failing; else the provider is down."""
    where = f"{model.name} at {redact(route.endpoint)}" if route.endpoint else model.name
    if failure.kind not in ("transient", "unreachable"):
        return CallFailed(failure.kind, f"{where}: {failure}")
    kind: Kind = "transient" if alone and failure.kind == "transient" else "fatal"
    return CallFailed(kind, f"{where}: gave up at attempt {attempts}: {failure}")
