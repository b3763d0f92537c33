"""The dashboard's HTTP side. Its routes serve its own pages, and are no public API."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web
from pydantic_core import to_json
from redis import RedisError

from evofleet.client.options.settings import RUN_NAME
from evofleet.client.runs import control
from evofleet.client.runs.backend import Backend, open_backend
from evofleet.client.runs.reader import RunReader
from evofleet.dashboard import payloads
from evofleet.dashboard.guard import Guard
from evofleet.infra.redaction import redact
from evofleet.infra.store import heartbeats, runs
from evofleet.infra.store.log_reader import Replaced, RunView
from evofleet.infra.store.overview import overview
from evofleet.infra.store.run_store import RunStore
from evofleet.pipelines.errors import BadInput, EvofleetError

_STATIC = Path(__file__).with_name("static")
_LISTED, _REMEMBERED = 30, 40  # runs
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
    """Until it is cancelled."""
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
            return await handler(request)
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
    app.router.add_get(run, api.run)
    app.router.add_get(run + "/{candidate}", api.candidate)
    app.router.add_post(run + "/{action:pause|resume|cancel}", api.steer)
    return app


def _file(path: Path) -> Handler:
    async def send(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return send


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


class _Api:
    def __init__(self, redis: str | None, backend: Backend) -> None:
        self._redis, self._site = redis, backend
        self._readings: dict[str, tuple[RunReader, asyncio.Lock]] = {}  # the last used comes last

    async def runs(self, _: web.Request) -> web.Response:
        statuses = []
        for name in await runs.newest(self._site.store, _LISTED):
            with suppress(BadInput):  # it was deleted just now
                async with self._reading(name) as reading:
                    statuses.append(reading.status())
        return _json(statuses)

    async def fleet(self, _: web.Request) -> web.Response:
        store, is_fleet = self._site.store, self._site.stack is None
        found = await overview(store, is_fleet=is_fleet)
        return _json(
            dict(found) | {"processes": await heartbeats.listed(store), "is_fleet": is_fleet}
        )

    async def run(self, request: web.Request) -> web.Response:
        async with self._reading(request.match_info["run"]) as reading:
            return _json(payloads.run_payload(reading))

    async def candidate(self, request: web.Request) -> web.Response:
        async with self._reading(request.match_info["run"]) as reading:
            return _json(await payloads.candidate_payload(reading, request.match_info["candidate"]))

    async def steer(self, request: web.Request) -> web.Response:
        name, action = request.match_info["run"], request.match_info["action"]
        if action == "resume":
            return _json(await control.resume(self._redis, name, {}))
        return _json(
            await control.halt(self._redis, name, "paused" if action == "pause" else "cancelled")
        )

    @asynccontextmanager
    async def _reading(self, name: str) -> AsyncIterator[RunReader]:
        """Up to date. It is kept, so that only the new end of the log is read."""
        fresh = RunReader(self._site, RunView(RunStore(self._site.store, name))), asyncio.Lock()
        reading, lock = self._readings[name] = self._readings.pop(name, fresh)
        if len(self._readings) > _REMEMBERED:
            del self._readings[next(iter(self._readings))]
        async with lock:
            try:
                await reading.refresh()
            except Replaced:
                reading.view = fresh[0].view
                await reading.refresh()
            yield reading
