"""An OpenAI-compatible endpoint on loopback that serves a world and counts the calls."""

import asyncio
import json
import random
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from evofleet.pipelines.data.tool_calls import ToolCall, as_sent
from evofleet.testing.world import World

_STRAGGLER_SHARE, _STRAGGLER_FACTOR = 0.02, 8


@dataclass(frozen=True)
class Request:
    """A chat completion request, as the provider received it."""

    body: dict[str, Any]
    headers: Mapping[str, str] = field(repr=False)

    @property
    def is_reflection(self) -> bool:
        """The model's name gives its role: "reflection", "judge", or else the task."""
        return "reflection" in self.body["model"]

    @property
    def is_judgement(self) -> bool:
        return "judge" in self.body["model"]

    @property
    def texts(self) -> list[str]:
        """The contents of its messages, in order."""
        return [str(message.get("content") or "") for message in self.body["messages"]]


@dataclass(frozen=True)
class Response:
    """What the provider sends after `seconds`.

    With a status other than 200 it is an error, whose message is `text`. Each of `tool_calls` is a
    tool's name and its arguments.
    """

    text: str | None = None
    seconds: float = 0
    status: int = 200
    finish_reason: str = "stop"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Mapping[str, object] = field(default_factory=dict)  # fields that replace the usual ones
    tool_calls: Sequence[tuple[str, Any]] = ()


@dataclass
class Stats:
    """Stats counts a provider's calls as they arrive. One that gets an error is only a fault."""

    task: int = 0
    reflection: int = 0
    judgement: int = 0
    repeats: int = 0  # task calls that had been made before
    faults: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    peak_concurrency: int = 0
    busy_seconds: float = 0
    first_request: float | None = None  # as `time.time()`


def simulate(world: World, request: Request, rng: random.Random) -> Response:
    """Return the reply of the world's model to `request`, with a random latency."""
    setting, texts = world.setting, request.texts
    if request.is_reflection:
        reply, prompts = world.reflect("\n".join(texts))
        median = setting.reflection_seconds * (0.3 + 0.7 * prompts)
        return Response(reply, median * rng.lognormvariate(0, 0.4))
    slow = _STRAGGLER_FACTOR if rng.random() < _STRAGGLER_SHARE else 1
    seconds = setting.task_seconds * slow * rng.lognormvariate(0, 0.5)
    if request.is_judgement:
        return Response(world.judge("\n".join(texts)), seconds)
    temperature = request.body.get("temperature")
    return Response(world.answer(texts[0], texts[-1], texts[:-1], temperature), seconds)


class Provider:
    """A server of `openai/task`, `openai/reflection` and `openai/judge` at `url`.

    It runs inside a `with` block, and counts calls in `stats`. `faults` is the share of calls that
    get a 429 or 5xx. `script` sees every request first, and can answer in the world's place by
    returning a `Response`.
    """

    url: str

    def __init__(
        self,
        world: World,
        *,
        faults: float = 0,
        script: Callable[[Request], Response | None] | None = None,
        port: int = 0,
    ) -> None:
        self.world, self.faults, self.script, self._port = world, faults, script, port
        self.stats = Stats()
        self._rng = random.Random(0)
        self._seen: set[int] = set()
        self._open = 0

    def __enter__(self) -> Self:
        self._socket = socket.create_server(("127.0.0.1", self._port), backlog=4096)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/v1"
        self._closing: Future[None] = Future()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set_result(None)
        self._thread.join()

    async def _serve(self) -> None:
        self._slots = asyncio.Semaphore(self.world.setting.slots)
        app = web.Application(client_max_size=1 << 24)
        app.router.add_post("/v1/chat/completions", self._chat)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=4096).start()
        await asyncio.wrap_future(self._closing)
        await runner.cleanup()

    async def _chat(self, incoming: web.Request) -> web.Response:
        stats = self.stats
        stats.first_request = stats.first_request or time.time()
        request = Request(await incoming.json(), incoming.headers)
        response = (self.script and self.script(request)) or self._simulate(request)
        body = {**self._record(request, response), **response.body}
        self._open += 1
        stats.peak_concurrency = max(stats.peak_concurrency, self._open)
        try:
            if response.seconds:
                async with self._slots:
                    await asyncio.sleep(response.seconds)
                    stats.busy_seconds += response.seconds
        finally:
            self._open -= 1
        return web.json_response(body, status=response.status, headers=response.headers)

    def _simulate(self, request: Request) -> Response:
        if self._rng.random() < self.faults:
            status = self._rng.choice((429, 429, 500, 503))
            return Response(f"simulated {status}", status=status, headers={"Retry-After": "1"})
        return simulate(self.world, request, self._rng)

    def _record(self, request: Request, response: Response) -> dict[str, Any]:
        """Count the call, and return the body of its reply."""
        stats = self.stats
        if response.status != 200:
            stats.faults += 1
            return {"error": {"message": response.text, "code": str(response.status)}}
        if request.is_reflection:
            stats.reflection += 1
        elif request.is_judgement:
            stats.judgement += 1
        else:
            call = hash((*request.texts, request.body.get("temperature")))
            stats.task += 1
            stats.repeats += call in self._seen
            self._seen.add(call)
        read = len(json.dumps(request.body["messages"])) // 4
        calls = as_sent(
            ToolCall(name, arguments, f"call_{len(request.texts)}_{place}")
            for place, (name, arguments) in enumerate(response.tool_calls)
        )
        written = (len(response.text or "") + sum(len(str(call)) for call in calls)) // 4 + 1
        stats.input_tokens += read
        stats.output_tokens += written
        message: dict[str, Any] = {"role": "assistant", "content": response.text}
        message |= {"tool_calls": calls} if calls else {}
        return {
            "id": "chatcmpl-simulated",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.body["model"],
            "choices": [{"index": 0, "finish_reason": response.finish_reason, "message": message}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
