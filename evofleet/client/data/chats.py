"""Reads inputs that are more than a text: chat messages, with tool calls, and images."""

import base64
import io
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from evofleet.client.data.files import read_bytes
from evofleet.client.data.layouts import ROLES, TURNS
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.data.messages import Message, around_question, message, text_of
from evofleet.pipelines.data.tool_calls import ToolCall, as_sent, calls_from
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip

_LARGEST_IMAGE = 8 * 2**20  # bytes
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}
_TAGGED_CALL, _TAGGED_RESULT = (
    re.compile(rf"<{tag}>((?:(?!</?{tag}>).)*+)</{tag}>", re.DOTALL)
    for tag in ("tool_call", "tool_response")
)


def chat_of(value: list[Any], folder: Path) -> list[Message]:
    """Check a list of messages, embed each image that is a file, and pair results with calls."""
    chat, unanswered = list[Message](), list[str]()
    for place, turn in enumerate(_turn(each, folder) for each in value):
        if turn["role"] == "tool":
            chat += _results(turn, unanswered)
            continue
        if unanswered:
            raise BadInput("a tool call must be followed by its result, unless it ends the chat")
        for number, call in enumerate(turn.get("tool_calls", ())):
            call["id"] = call["id"] or f"call_{place}_{number}"
            unanswered.append(call["id"])
        chat.append(turn)
    if unanswered and chat[-1]["role"] == "tool":
        raise BadInput("the chat ends before each of its tool calls has a result")
    return chat


def untagged(turn: Any) -> object:
    """Return a turn in OpenAI's form, if its text has calls or results in Hermes's tags."""
    for speaker, said in TURNS:
        if isinstance(turn, dict) and isinstance(text := turn.get(said), str):
            role = ROLES.get(str(turn.get(speaker)))
            if role == "user" and _TAGGED_RESULT.match(text.lstrip()):  # as Qwen has it
                return message("tool", text)
            if role == "assistant" and (
                calls := calls_from(f"[{','.join(_TAGGED_CALL.findall(text))}]")
            ):
                return message(role, _TAGGED_CALL.sub("", text).strip()) | {
                    "tool_calls": as_sent(calls)
                }
    return turn


def _results(turn: Message, unanswered: list[str]) -> list[Message]:
    """Return a tool's turn with the id of its call, and take that off `unanswered`.

    In ShareGPT a result has no id, and one turn holds a list of them after several calls.
    """
    ids, texts = [turn["tool_call_id"] or next(iter(unanswered), "")], [turn["content"]]
    if not turn["tool_call_id"] and unanswered[1:]:
        with suppress(ValueError, RecursionError):
            listed = _TAGGED_RESULT.findall(text_of(turn)) or json.loads(text_of(turn))
            if isinstance(listed, list) and len(listed) == len(unanswered):
                ids, texts = list(unanswered), list(map(as_text, listed))
    if ids[0] not in unanswered:
        raise BadInput("a tool's result must follow the assistant's call of that tool")
    unanswered[:] = [each for each in unanswered if each not in ids]
    return [
        message("tool", text) | {"tool_call_id": id} for id, text in zip(ids, texts, strict=True)
    ]


def _calls(turn: dict[str, Any], speaker: str, content: object) -> tuple[list[ToolCall], object]:
    """Return the tool calls in an assistant's turn, and the rest of its content."""
    given = turn.get("tool_calls") or turn.get("function_call")
    if speaker == "function_call":
        given, content = content, None
    if (calls := calls_from(given or [])) is None:
        raise BadInput(
            f"a tool call needs a name and arguments, and not {clip(as_text(given), 120)}"
        )
    return calls, content


def _turn(turn: object, folder: Path) -> Message:
    for speaker, said in TURNS:
        if isinstance(turn, dict) and (role := ROLES.get(str(turn.get(speaker)))):
            content = turn.get(said)
            if role == "tool":
                is_parts = isinstance(content, list) and all(map(_is_text_part, content))
                text = text_of({"content": content}) if is_parts else as_text(content)
                return message(role, text) | {"tool_call_id": str(turn.get("tool_call_id") or "")}
            calls, content = (
                _calls(turn, turn[speaker], content) if role == "assistant" else ([], content)
            )
            if not calls:
                return message(role, _content(content, folder))
            said_too = _content(content, folder) if content else None
            return message(role, said_too) | {"tool_calls": as_sent(calls)}
    roles = ", ".join(ROLES)
    raise BadInput(f"the input must be text, or messages with a role ({roles}) and a content")


def with_images(chat: list[Message], images: object, folder: Path) -> list[Message]:
    """Return the chat with these images added to the user's last message."""
    earlier, last, since = around_question(chat)
    content = last["content"]
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    added = [_image(each, folder) for each in (images if isinstance(images, list) else [images])]
    return [*earlier, message("user", [p for p in parts if p.get("text") != ""] + added), *since]


def _is_text_part(part: object) -> bool:
    return (
        isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)
    )


def _content(content: object, folder: Path) -> str | list[dict[str, Any]]:
    if isinstance(content, list):
        return [_part(part, folder) for part in content]
    if isinstance(content, str):
        return content
    raise BadInput("a message's content must be text, or a list of text and image_url parts")


def _part(part: object, folder: Path) -> dict[str, Any]:
    match part:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return _image(url, folder)
    raise BadInput("a part of a message must be of the type text or image_url")


def _image(image: Any, folder: Path) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": _url(image, folder)}}


def _url(image: Any, folder: Path) -> str:
    if isinstance(image, Mapping):  # as Hugging Face stores one
        image = image.get("bytes") or image.get("path")
    if isinstance(image, str) and image.startswith(("https://", "http://", "data:image/")):
        return image
    if isinstance(image, str | os.PathLike):
        image = read_bytes(folder / image, _LARGEST_IMAGE)
    elif hasattr(image, "getbands"):  # Pillow's
        image.convert("RGBA" if "A" in image.getbands() else "RGB").save(
            file := io.BytesIO(), "PNG"
        )
        image = file.getvalue()
    data = image if isinstance(image, bytes) else b""
    kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
    if kind is None or len(data) > _LARGEST_IMAGE:
        raise BadInput(
            f"an image must be a PNG, JPEG, GIF or WebP of up to {_LARGEST_IMAGE >> 20} MB"
        )
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
