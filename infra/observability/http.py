"""The server of a worker's or scheduler's /healthz, /readyz and /metrics."""

import asyncio
import socket
from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from redis import RedisError

from evofleet.infra.observability.prometheus import exposition
from evofleet.infra.store import heartbeats
from evofleet.infra.store.connection import Store
from evofleet.infra.store.overview import overview

_SCRAPE_SECONDS = 4


async def serve(listener: socket.socket, store: Store, is_connected: Callable[[], bool]) -> None:
    """Start serving on `listener`, and return.

    The server shares the event loop that does the work, so any answer shows that loop is running.
    """
    unready = "Redis cannot be reached\n"

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return (
            web.Response(text="ok\n") if is_connected() else web.Response(text=unready, status=503)
        )

    async def metrics(_: web.Request) -> web.Response:
        if not is_connected():
            return web.Response(text=unready, status=503)
        try:
            async with asyncio.timeout(_SCRAPE_SECONDS):
                body = exposition(await overview(store), await heartbeats.listed(store))
        except (RedisError, TimeoutError):
            return web.Response(text=unready, status=503)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes(web.get(f"/{page.__name__}", page) for page in (healthz, readyz, metrics))
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.SockSite(runner, listener).start()
