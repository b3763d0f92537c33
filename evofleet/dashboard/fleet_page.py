"""The page of processes, queues, open jobs and limits."""

from evofleet.client.runs.backend import Backend
from evofleet.dashboard.rendering import Page, render
from evofleet.infra.store import heartbeats
from evofleet.infra.store.overview import overview


async def fleet_page(backend: Backend) -> Page:
    store, is_fleet = backend.store, backend.stack is None
    found, processes = await overview(store, is_fleet=is_fleet), await heartbeats.listed(store)
    html = render("fleet", fleet=found, processes=processes, is_fleet=is_fleet)
    return Page("Queues and workers", html)
