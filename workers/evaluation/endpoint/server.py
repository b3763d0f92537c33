"""A worker's HTTP server on loopback, where each key belongs to one running evaluation."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple

from aiohttp import web

from evofleet.workers.user_code.lm import LM, CallRefused


class Posted(NamedTuple):
    """A request from an evaluation's own code."""

    body: dict[str, Any]
    is_retry: bool  # its client says that it has sent this before


Handler = Callable[[Posted], Awaitable[web.Response]]
_RETRY_COUNT = "X-Stainless-Retry-Count"  # which OpenAI's clients send
_LARGEST_REQUEST = 32 * 2**20  # bytes
_NO_KEY = "The key is not that of a running evaluation. Make the client inside the evaluator."
_NO_PATH = (
    "evofleet serves only POST /chat/completions. Choose your framework's Chat Completions model, "
    "such as OpenAIChatModel in Pydantic AI or OpenAIChatCompletionsModel in the Agents SDK."
)


@asynccontextmanager
async def serving(handlers: Mapping[str, Handler], model: str) -> AsyncIterator[LM]:
    """Serve these paths under a new key while the block runs, and yield the way to reach them."""
    server, key = _server_of(asyncio.get_running_loop()), f"evofleet-{secrets.token_hex(24)}"
    await asyncio.shield(server.started)
    server.handlers[key] = handlers
    try:
        yield LM(server.url, key, model)
    finally:
        del server.handlers[key]


class _Server:
    def __init__(self) -> None:
        self.handlers: dict[str, Mapping[str, Handler]] = {}  # by key, and then by path
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        self.started = asyncio.create_task(self._start(listener))

    async def _start(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=_LARGEST_REQUEST)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=4096).start()

    async def _handle(self, request: web.Request) -> web.Response:
        key, path = request.headers.get("Authorization", "").removeprefix("Bearer "), request.path
        if key not in self.handlers:
            return _error(401, _NO_KEY, "invalid_api_key")
        handler = self.handlers[key].get(path.removeprefix("/v1").strip("/"))
        if handler is None or request.method != "POST":
            return _error(404, _NO_PATH, "unknown_url")
        try:
            body = json.loads(await request.read())
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"A request may have {_LARGEST_REQUEST >> 20} MB.", "too_large")
        except (ValueError, RecursionError):
            body = None
        if key not in self.handlers:  # the evaluation ended while the body was read
            return _error(401, _NO_KEY, "invalid_api_key")
        if not isinstance(body, dict):
            return _error(400, "The body must be a JSON object.", "invalid_request")
        try:
            return await handler(Posted(body, request.headers.get(_RETRY_COUNT, "0") != "0"))
        except CallRefused as refusal:
            return _error(400, str(refusal), refusal.code)


def _error(status: int, message: str, code: str) -> web.Response:
    """Return an error in OpenAI's form. No client retries these statuses, as evofleet has."""
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return web.json_response({"error": error}, status=status)


@cache
def _server_of(_: asyncio.AbstractEventLoop) -> _Server:
    """Return the loop's own server. A forked worker has a new loop, and must share none."""
    return _Server()
