"""What `queues`, `workers`, `limit` and `cache` do."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import closing
from typing import TypeVar

from rich.console import RenderableType
from rich.live import Live

from evofleet.cli import fleet_views
from evofleet.cli.outcome import naming_flags, print_json
from evofleet.cli.reports import warn
from evofleet.cli.terminal import out
from evofleet.client.blocking import iterate_blocking
from evofleet.client.settings import validated
from evofleet.client.sites import Site, open_site
from evofleet.infra.models.options import checked_endpoint
from evofleet.infra.store import cache as replies
from evofleet.infra.store import limiter, processes
from evofleet.infra.store.overview import overview, troubles
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.fleet import (
    CacheState,
    ModelLimit,
    ModelLimits,
    Overview,
    Retention,
    Roster,
)
from evofleet.pipelines.records import Record

R = TypeVar("R", bound=Record)

_PIPE_WIDTH = 200  # so that a script finds each row on one line


def queues(redis: str | None, as_json: bool, watch: bool) -> None:
    async def read(site: Site) -> Overview:
        return await overview(site.store, is_fleet=site.stack is None)

    _show(redis, read, fleet_views.overview_view, as_json, watch)


def workers(redis: str | None, as_json: bool, watch: bool) -> None:
    async def read(site: Site) -> Roster:
        listed = await processes.listed(site.store)
        return Roster(
            workers=[process for process in listed if process.kind == "worker"],
            schedulers=[process for process in listed if process.kind == "scheduler"],
            warnings=[] if site.stack else await troubles(site.store),
        )

    _show(redis, read, fleet_views.roster_view, as_json, watch)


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

    async def change(site: Site) -> ModelLimits:
        if model and changes:
            known = {(each.model, each.endpoint): each for each in await limiter.limits(site.store)}
            before = known.get((model, endpoint), ModelLimit(model=model, endpoint=endpoint))
            await limiter.set_limit(site.store, before.model_copy(update=changes))
            if all(lane.model != model for lane in await limiter.lanes(site.store)):
                warn([f"The fleet has not called {model} in the last hour. Check its spelling."])
        found = await limiter.limits(site.store)
        return ModelLimits(limits=[each for each in found if model in (None, each.model)])

    _show(redis, change, fleet_views.limits_view, as_json)


def cache(redis: str | None, kept: Mapping[str, float | None], clear: bool, as_json: bool) -> None:
    changes = {name: value for name, value in kept.items() if value is not None}
    with naming_flags():
        validated(Retention, changes)

    async def change(site: Site) -> CacheState:
        if clear:
            await replies.trim(site.store, Retention(max_mb=0))
        if changes:
            before = await replies.retention(site.store)
            await replies.retain(site.store, before.model_copy(update=changes))
        return await replies.state(site.store)

    _show(redis, change, fleet_views.cache_view, as_json)


def _show(
    redis: str | None,
    read: Callable[[Site], Awaitable[R]],
    view: Callable[[R], RenderableType],
    as_json: bool,
    watch: bool = False,
) -> None:
    async def readings() -> AsyncGenerator[R]:
        async with open_site(redis) as site:
            yield await read(site)
            while watch:
                await asyncio.sleep(1)
                yield await read(site)

    if not out.is_terminal:
        out.width = _PIPE_WIDTH
    with closing(iterate_blocking(readings())) as found:
        if watch and out.is_interactive and not as_json:
            with Live(console=out, auto_refresh=False) as live:
                for each in found:
                    live.update(view(each), refresh=True)
        for each in found:
            if as_json:
                print_json(each.model_dump(mode="json"))
            else:
                out.print(view(each))
