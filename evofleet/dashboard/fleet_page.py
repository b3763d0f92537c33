"""The page that shows what `workers`, `queues`, `limit` and `cache` do."""

from evofleet.client.runs.backend import Backend
from evofleet.dashboard.rendering import Page, render
from evofleet.infra.store import limiter
from evofleet.infra.store.overview import overview, roster
from evofleet.pipelines.reporting.fleet_view import limits_view, overview_view, roster_view
from evofleet.pipelines.reporting.schemas.fleet import ModelLimits


async def fleet_page(backend: Backend) -> Page:
    store, serves = backend.store, backend.stack.serves if backend.stack else None
    views = (
        roster_view(await roster(store, serves)),
        overview_view(await overview(store, serves)),  # which has the cache too
        limits_view(ModelLimits(limits=await limiter.limits(store))),
    )
    html = render(
        "fleet",
        sections=[section for view in views for section in view.sections],
        warnings=dict.fromkeys(warning for view in views for warning in view.warnings),
        is_local=backend.stack is not None,
    )
    return Page("Queues and workers", html)
