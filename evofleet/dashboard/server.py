"""The dashboard's HTTP server. Its routes serve its own pages, and are no public API."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web
from pydantic_core import to_json
from redis import RedisError

from evofleet.client.options.settings import RUN_NAME
from evofleet.client.report import report_of
from evofleet.client.runs import control
from evofleet.client.runs.backend import Backend, open_backend
from evofleet.dashboard import outages, run_pages
from evofleet.dashboard.fleet_page import fleet_page
from evofleet.dashboard.guard import Guard
from evofleet.dashboard.readers import Readers
from evofleet.dashboard.rendering import Page
from evofleet.dashboard.report_page import page_of
from evofleet.dashboard.row_browser import rows_page
from evofleet.infra.collector import collect_rarely
from evofleet.infra.redaction import redact
from evofleet.infra.redis_url import Address
from evofleet.pipelines.errors import BadInput, EvofleetError

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    # Plotly styles its charts inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


async def serve(
    redis: str | None, listener: socket.socket, guard: Guard, ready: Callable[[], object]
) -> None:
    """Serve the dashboard on `listener` until cancelled. Call `ready` once it is listening."""
    collect_rarely()
    async with open_backend(redis) as backend:
        runner = web.AppRunner(
            _app(_Api(redis, backend), guard), access_log=None, shutdown_timeout=1
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            ready()
            while True:
                await asyncio.sleep(1)
                if backend.stack:
                    backend.stack.check()
        finally:
            await runner.cleanup()


def _app(api: "_Api", guard: Guard) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        if refusal := guard.refusal(request.method, request.path, request.headers):
            return _json({"error": refusal[1]}, refusal[0])
        try:
            attend = outages.changing if request.method == "POST" else outages.reading
            return await attend(api.address, lambda: handler(request))
        except (EvofleetError, RedisError) as error:
            return _json({"error": redact(str(error))}, 400 if isinstance(error, BadInput) else 503)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app, run = web.Application(middlewares=[guarded]), f"/api/runs/{{run:{RUN_NAME.pattern}}}"
    app.on_response_prepare.append(add_headers)
    plotly = Path(getattr(find_spec("plotly"), "origin", "")).with_name("package_data")
    app.router.add_get("/", _file(_STATIC / "index.html"))
    app.router.add_get("/plotly.js", _file(plotly / "plotly.min.js"))
    app.router.add_static("/static", _STATIC)
    app.router.add_get("/api/runs", api.runs)
    app.router.add_get("/api/fleet", api.fleet)
    app.router.add_get("/api/comparison", api.comparison)
    app.router.add_get(run, api.run)
    app.router.add_get(run + "/report", api.report)
    app.router.add_get(run + "/{candidate}", api.candidate)
    app.router.add_get(run + "/{candidate}/rows", api.rows)
    app.router.add_post(run + "/{action:pause|resume|cancel}", api.steer)
    return app


def _file(path: Path) -> Handler:
    async def send(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return send


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


def _page(page: Page) -> web.Response:
    return _json(page._asdict() | {"files": [file._asdict() for file in page.files]})


class _Api:
    """_Api has the handlers of the routes under /api."""

    def __init__(self, redis: str | None, backend: Backend) -> None:
        self._redis, self._readers = redis, Readers(backend)

    @property
    def address(self) -> Address:
        stack = self._readers.backend.stack
        return stack.address if stack else Address(self._redis or "")

    async def runs(self, request: web.Request) -> web.Response:
        return _page(await run_pages.list_page(self._readers, dict(request.query)))

    async def fleet(self, _: web.Request) -> web.Response:
        return _page(await fleet_page(self._readers.backend))

    async def comparison(self, request: web.Request) -> web.Response:
        names = request.query.getall("run", [])
        return _page(await run_pages.comparison_page(self._readers, names))

    async def run(self, request: web.Request) -> web.Response:
        name, query = request.match_info["run"], dict(request.query)
        return _page(await run_pages.run_page(self._readers, name, query))

    async def report(self, request: web.Request) -> web.Response:
        async with self._readers.of(name := request.match_info["run"]) as followed:
            html = await page_of(followed.reader, await report_of(followed.reader))
        return _json({"name": f"{name}.html", "text": html})

    async def candidate(self, request: web.Request) -> web.Response:
        async with self._readers.of(request.match_info["run"]) as followed:
            return _page(await run_pages.candidate_page(followed, request.match_info["candidate"]))

    async def rows(self, request: web.Request) -> web.Response:
        id, query = request.match_info["candidate"], dict(request.query)
        async with self._readers.of(request.match_info["run"]) as followed:
            return _page(await rows_page(followed, id, query))

    async def steer(self, request: web.Request) -> web.Response:
        name, action = request.match_info["run"], request.match_info["action"]
        if action == "resume":
            return _json(await control.resume(self._redis, name, {}))
        return _json(
            await control.halt(self._redis, name, "paused" if action == "pause" else "cancelled")
        )
