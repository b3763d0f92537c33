"""A model's tool calls: in a chat message, as a row's gold answer, and as a metric gets them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from evofleet.pipelines.text import json_or_none


class ToolCall(NamedTuple):
    """One call of a tool. `arguments` is a dict, or the model's own text where that is no JSON."""

    name: str
    arguments: Any
    id: str = ""

    def __str__(self) -> str:
        arguments = self.arguments
        text = arguments if isinstance(arguments, str) else _json(arguments)
        return f"{self.name}({text})"


class Output(str):
    """The task model's final text, as a `str` that also carries what led to it.

    `messages` holds the model's turns and the tools' results, in OpenAI's form. `tool_calls` holds
    every call in them, in order.
    """

    messages: list[dict[str, Any]]
    tool_calls: list[ToolCall]

    def __new__(cls, text: str = "", messages: Sequence[dict[str, Any]] = ()) -> Self:
        output = super().__new__(cls, text)
        output.messages = list(messages)
        output.tool_calls = [call for message in messages for call in calls_in(message)]
        return output

    @classmethod
    def of(cls, message: dict[str, Any]) -> Self:
        """Return the output of one reply. Where it has no text, its calls in JSON stand for it."""
        text, calls = message["content"] or "", calls_in(message)
        return cls(as_answer(calls) if calls and not text.strip() else text, [message])


def calls_in(message: Mapping[str, Any]) -> list[ToolCall]:
    """Return the calls in a message that is known to have OpenAI's form."""
    return [call for each in message.get("tool_calls") or () if (call := _call(each))]


def calls_from(value: object) -> list[ToolCall] | None:
    """Read one call or a list of calls, which may be JSON text. Return None for anything else."""
    value = json_or_none(value) if isinstance(value, str) else value
    calls = [_call(each) for each in (value if isinstance(value, list) else [value])]
    return [call for call in calls if call] if all(calls) else None


def as_answer(calls: Iterable[ToolCall]) -> str:
    """Return calls as the JSON text of a row's answer."""
    return _json([{"name": call.name, "arguments": call.arguments} for call in calls])


def as_sent(calls: Iterable[ToolCall]) -> list[dict[str, Any]]:
    """Return calls as the `tool_calls` of a message."""
    return [
        {
            "id": id,
            "type": "function",
            "function": {
                "name": name,
                "arguments": given if isinstance(given, str) else _json(given),
            },
        }
        for name, given, id in calls
    ]


def _call(value: Any) -> ToolCall | None:
    match value:
        case {"function": {"name": str(name)} as function}:
            given = function.get("arguments")
        case {"name": str(name), "arguments": given} | {"name": str(name), "args": given}:
            pass
        case _:
            return None
    if given is None or given == "":
        given = {}
    parsed = json_or_none(given) if isinstance(given, str) else given
    return ToolCall(name, parsed if isinstance(parsed, dict) else given, str(value.get("id") or ""))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
