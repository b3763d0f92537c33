"""How a prompt and one input become the messages of a request."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evofleet.pipelines.examples import as_text
from evofleet.pipelines.text import fold

Message = dict[str, Any]  # as in OpenAI's API: its content is text, or a list of parts

PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}|\{([^\W\d]\w*)\}")


def placeholders(text: str) -> set[str]:
    """Their names, folded: a placeholder finds its column whatever the letter case."""
    return {fold(double or single) for double, single in PLACEHOLDER.findall(text)}


def messages(
    text: str, turns: Sequence[Message], input: str, columns: Mapping[str, object], slot: str | None
) -> list[Message]:
    """A system message, the worked examples as turns, then the input.

    A text that places the input itself, in the placeholder `slot`, is the user message instead.
    """
    if slot is not None and slot in placeholders(text):
        return [*turns, message("user", _fill(text, {**columns, slot: input}))]
    system = [message("system", _fill(text, columns))] if text else []
    return [*system, *turns, message("user", input)]


def message(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def text_of(message: Message) -> str:
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "[an image]") for part in content)


def images_in(turns: Sequence[Message]) -> list[str]:
    """Their URLs."""
    parts = (
        part for turn in turns if isinstance(turn["content"], list) for part in turn["content"]
    )
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def _fill(text: str, columns: Mapping[str, object]) -> str:
    values = {fold(name): value for name, value in columns.items()}

    def value(match: re.Match[str]) -> str:
        name = fold(match[1] or match[2])
        return as_text(values[name]) if name in values else match[0]

    return PLACEHOLDER.sub(value, text)
