"""OpenAI's Chat Completions API, for the run's own models."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from aiohttp import web

from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import REPLY_LIMITS, Model
from evofleet.pipelines.data.messages import Message
from evofleet.pipelines.data.tool_calls import calls_from
from evofleet.pipelines.text import clip, well_formed
from evofleet.workers.evaluation.endpoint.server import Posted
from evofleet.workers.evaluation.metering import MeteredEpisode
from evofleet.workers.user_code.allowlist import GENERATION_PARAMS
from evofleet.workers.user_code.lm import CallRefused

# The first would bypass the run's checks or its prices, and the cache holds no log-probabilities.
_PASSED = GENERATION_PARAMS - {
    "extra_body",
    "drop_params",
    "service_tier",
    "logprobs",
    "top_logprobs",
}
_OURS = {"model", "messages", "stream", "stream_options", "store", "metadata"}
_AS_USUAL = {"n": (1,), "logprobs": (False,), "service_tier": ("auto", "default")}


def short_name(model: Model) -> str:
    """Return a model's name as its provider knows it, from which clients tell what it can do."""
    return model.name.partition("/")[2] or model.name


async def complete(
    episode: MeteredEpisode, models: Sequence[Model], posted: Posted
) -> web.Response:
    """Answer a request for one of `models`. A stream gets the whole reply as its one chunk."""
    body = posted.body
    model = _with_params(_named(body.get("model"), models), body)
    request = episode.request(model, _messages(body.get("messages")))
    reply = await episode.send(request, is_retry=posted.is_retry)
    ending = "length" if reply.cut_off else "tool_calls" if reply.calling else "stop"
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": body["model"]}
    message = reply.message | ({"refusal": reply.refusal} if reply.refusal else {})
    if body.get("stream"):
        chunks = (
            head | {"object": "chat.completion.chunk"} | c
            for c in _chunks(message, ending, reply, body)
        )
        events = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
        return web.Response(text=events, content_type="text/event-stream")
    choice = {"index": 0, "message": message, "finish_reason": ending}
    return web.json_response(
        head | {"object": "chat.completion", "choices": [choice], "usage": _usage(reply)}
    )


def _chunks(
    message: Message, ending: str, reply: Reply, body: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    calls = [call | {"index": at} for at, call in enumerate(message.get("tool_calls", ()))]
    delta = message | ({"tool_calls": calls} if calls else {})
    yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]}
    match body.get("stream_options"):
        case {"include_usage": True}:
            yield {"choices": [], "usage": _usage(reply)}


def _usage(reply: Reply) -> dict[str, int]:
    read = reply.tokens - reply.written
    return {"prompt_tokens": read, "completion_tokens": reply.written, "total_tokens": reply.tokens}


def _named(name: object, models: Sequence[Model]) -> Model:
    for model in models:
        if name in (model.name, short_name(model)):
            return model
    names = ", ".join(dict.fromkeys(map(short_name, models)))
    problem = f"The model {clip(str(name), 80)!r} is not one of the run's, which are: {names}."
    raise CallRefused(problem, "model_not_found")


def _with_params(model: Model, body: dict[str, Any]) -> Model:
    """Return the model with the request's parameters over the run's."""
    given = {
        name: value
        for name, value in body.items()
        if name not in _OURS and value not in (None, [], *_AS_USUAL.get(name, ()))
    }
    if unknown := sorted(given.keys() - _PASSED):
        raise CallRefused(
            f"evofleet cannot meter a call with the parameter {clip(unknown[0], 80)}. "
            "One that is the server's own goes in the run's task_params, under extra_body."
        )
    limits = [given[name] for name in REPLY_LIMITS if name in given]
    if not all(type(limit) is int and 0 < limit < 2**31 for limit in limits):
        raise CallRefused("max_tokens must be a whole number above 0.")
    tools = given.get("tools", [])
    if not (isinstance(tools, list) and all(map(_is_function, tools))):
        raise CallRefused(
            "Each tool must be a function. A provider's own tools have no known price."
        )
    own = {name: v for name, v in model.params.items() if not (limits and name in REPLY_LIMITS)}
    return model.model_copy(update={"params": own | given})


def _is_function(tool: object) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("function"), dict)


def _messages(given: object) -> list[Message]:
    """Return the request's messages, if their cost can be bounded."""
    if not (isinstance(given, list) and given and all(map(_is_message, given))):
        raise CallRefused(
            "messages must be a list in which each has a role, and text, images or tool calls."
        )
    messages: list[Message] = json.loads(well_formed(json.dumps(given, ensure_ascii=False)))
    return messages


def _is_message(value: object) -> bool:
    if not (isinstance(value, dict) and isinstance(value.get("role"), str)):
        return False
    content, calls = value.get("content"), value.get("tool_calls") or []
    has_parts = isinstance(content, list) and all(map(_is_part, content))
    has_calls = isinstance(calls, list) and calls_from(calls) is not None
    return has_calls and (has_parts or isinstance(content, str | None))


def _is_part(part: Any) -> bool:
    match part:
        case {"type": "text", "text": str()}:
            return True
        case {"type": "image_url", "image_url": {"url": str()}}:
            return "text" not in part
    return False
