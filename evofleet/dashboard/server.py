"""The dashboard's HTTP server. Its routes serve its own pages, and are no public API."""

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
_LISTED, _CACHED_READERS = 30, 40  # runs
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
    """_Api has the handlers of the routes under /api."""

    def __init__(self, redis: str | None, backend: Backend) -> None:
        self._redis, self._backend = redis, backend
        self._readers: dict[str, tuple[RunReader, asyncio.Lock]] = {}  # the last used comes last

    async def runs(self, _: web.Request) -> web.Response:
        statuses = []
        for name in await runs.newest(self._backend.store, _LISTED):
            with suppress(BadInput):  # it was deleted just now
                async with self._reader(name) as reader:
                    statuses.append(reader.status())
        return _json(statuses)

    async def fleet(self, _: web.Request) -> web.Response:
        store, is_fleet = self._backend.store, self._backend.stack is None
        found = await overview(store, is_fleet=is_fleet)
        return _json(
            dict(found) | {"processes": await heartbeats.listed(store), "is_fleet": is_fleet}
        )

    async def run(self, request: web.Request) -> web.Response:
        async with self._reader(request.match_info["run"]) as reader:
            return _json(payloads.run_payload(reader))

    async def candidate(self, request: web.Request) -> web.Response:
        async with self._reader(request.match_info["run"]) as reader:
            return _json(await payloads.candidate_payload(reader, request.match_info["candidate"]))

    async def steer(self, request: web.Request) -> web.Response:
        name, action = request.match_info["run"], request.match_info["action"]
        if action == "resume":
            return _json(await control.resume(self._redis, name, {}))
        return _json(
            await control.halt(self._redis, name, "paused" if action == "pause" else "cancelled")
        )

    @asynccontextmanager
    async def _reader(self, name: str) -> AsyncIterator[RunReader]:
        """Yield an up-to-date reader of a run, under its lock.

        Readers are kept between requests, so that only the new end of the log is read.
        """
        fresh = (
            RunReader(self._backend, RunView(RunStore(self._backend.store, name))),
            asyncio.Lock(),
        )
        reader, lock = self._readers[name] = self._readers.pop(name, fresh)
        if len(self._readers) > _CACHED_READERS:
            del self._readers[next(iter(self._readers))]
        async with lock:
            try:
                await reader.refresh()
            except Replaced:
                reader.view = fresh[0].view
                await reader.refresh()
            yield reader
