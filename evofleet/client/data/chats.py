"""Reads inputs that are more than a text: chat messages, with tool calls, and images."""

import json
import re
from contextlib import suppress
from typing import Any

from evofleet.client.data.images import Images
from evofleet.client.data.layouts import ROLES, TURNS
from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.data.messages import Message, around_question, message, text_of
from evofleet.pipelines.data.tool_calls import ToolCall, as_sent, calls_from
from evofleet.pipelines.errors import BadInput
from evofleet.pipelines.text import clip

_TAGGED_CALL, _TAGGED_RESULT = (
    re.compile(rf"<{tag}>((?:(?!</?{tag}>).)*+)</{tag}>", re.DOTALL)
    for tag in ("tool_call", "tool_response")
)


def chat_of(value: list[Any], embed: Images) -> list[Message]:
    """Check a list of messages, embed each image that is a file, and pair results with calls."""
    chat, unanswered = list[Message](), list[str]()
    for place, turn in enumerate(_turn(each, embed) for each in value):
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


def _turn(turn: object, embed: Images) -> Message:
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
                return message(role, _content(content, embed))
            said_too = _content(content, embed) if content else None
            return message(role, said_too) | {"tool_calls": as_sent(calls)}
    roles = ", ".join(ROLES)
    raise BadInput(f"the input must be text, or messages with a role ({roles}) and a content")


def with_images(chat: list[Message], images: object, embed: Images) -> list[Message]:
    """Return the chat with these images added to the user's last message."""
    earlier, last, since = around_question(chat)
    content = last["content"]
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    added = [embed.part(each) for each in (images if isinstance(images, list) else [images])]
    return [*earlier, message("user", [p for p in parts if p.get("text") != ""] + added), *since]


def _is_text_part(part: object) -> bool:
    return (
        isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)
    )


def _content(content: object, embed: Images) -> str | list[dict[str, Any]]:
    if isinstance(content, list):
        return [_part(part, embed) for part in content]
    if isinstance(content, str):
        return content
    raise BadInput("a message's content must be text, or a list of text and image_url parts")


def _part(part: object, embed: Images) -> dict[str, Any]:
    match part:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return embed.part(url)
    raise BadInput("a part of a message must be of the type text or image_url")
