"""Implements `queues`, `workers`, `limit` and `cache`."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import closing
from typing import TypeVar

from rich.live import Live

from evofleet.cli.exit import print_json
from evofleet.cli.fleet.views import drawn
from evofleet.cli.options.flags import naming_flags
from evofleet.cli.terminal import out, warn
from evofleet.client.blocking import iterate_blocking
from evofleet.client.options.settings import validated
from evofleet.client.runs.backend import Backend, open_backend
from evofleet.infra.models.options import checked_endpoint
from evofleet.infra.store import cache as replies
from evofleet.infra.store import limiter
from evofleet.infra.store.overview import overview, roster
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.records import Record
from evofleet.pipelines.reporting import fleet_view
from evofleet.pipelines.reporting.schemas.fleet import (
    CacheState,
    ModelLimit,
    ModelLimits,
    Overview,
    Retention,
    Roster,
)

R = TypeVar("R", bound=Record)

_PIPE_WIDTH = 200  # so that a script finds each row on one line


def queues(redis: str | None, as_json: bool, watch: bool) -> None:
    async def read(backend: Backend) -> Overview:
        return await overview(backend.store, backend.stack.serves if backend.stack else None)

    _show(redis, read, fleet_view.overview_view, as_json, watch)


def workers(redis: str | None, as_json: bool, watch: bool) -> None:
    async def read(backend: Backend) -> Roster:
        return await roster(backend.store, backend.stack.serves if backend.stack else None)

    _show(redis, read, fleet_view.roster_view, as_json, watch)


def limit(
    redis: str | None,
    model: str | None,
    api_base: str | None,
    ceilings: Mapping[str, int | None],
    as_json: bool,
) -> None:
    changes = {name: value or None for name, value in ceilings.items() if value is not None}
    if (changes or api_base) and not model:
        raise BadInput("name the model that the limit is for")
    if model and "/" not in model:
        raise BadInput(f"name the model with its provider, as in openai/{model}")
    try:
        endpoint = api_base and checked_endpoint(api_base)
    except ValueError as error:
        raise BadInput(f"--api-base: {error}") from error

    async def change(backend: Backend) -> ModelLimits:
        if model and changes:
            known = {
                (each.model, each.endpoint): each for each in await limiter.limits(backend.store)
            }
            before = known.get((model, endpoint), ModelLimit(model=model, endpoint=endpoint))
            await limiter.set_limit(backend.store, before.model_copy(update=changes))
            if all(lane.model != model for lane in await limiter.lanes(backend.store)):
                warn([f"The fleet has not called {model} in the last hour. Check its spelling."])
        found = await limiter.limits(backend.store)
        return ModelLimits(limits=[each for each in found if model in (None, each.model)])

    _show(redis, change, fleet_view.limits_view, as_json)


def cache(redis: str | None, kept: Mapping[str, float | None], clear: bool, as_json: bool) -> None:
    changes = {name: value for name, value in kept.items() if value is not None}
    with naming_flags():
        validated(Retention, changes)

    async def change(backend: Backend) -> CacheState:
        if clear:
            await replies.trim(backend.store, Retention(max_mb=0))
            if backend.stack:
                await backend.stack.erase_deleted()
        if changes:
            before = await replies.retention(backend.store)
            await replies.retain(backend.store, before.model_copy(update=changes))
        return await replies.state(backend.store)

    _show(redis, change, fleet_view.cache_view, as_json)


def _show(
    redis: str | None,
    read: Callable[[Backend], Awaitable[R]],
    view: Callable[[R], fleet_view.View],
    as_json: bool,
    watch: bool = False,
) -> None:
    """Print what `read` returns, once or, with `watch`, every second."""

    async def readings() -> AsyncGenerator[R]:
        async with open_backend(redis) as backend:
            yield await read(backend)
            while watch:
                await asyncio.sleep(1)
                yield await read(backend)

    if not out.is_terminal:
        out.width = _PIPE_WIDTH
    with closing(iterate_blocking(readings())) as found:
        if watch and out.is_interactive and not as_json:
            with Live(console=out, auto_refresh=False) as live:
                for each in found:
                    live.update(drawn(view(each)), refresh=True)
        for each in found:
            if as_json:
                print_json(each.model_dump(mode="json"))
            else:
                out.print(drawn(view(each)))
