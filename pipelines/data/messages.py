"""The messages of a chat request, made from a prompt and one input."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evofleet.pipelines.data.examples import as_text
from evofleet.pipelines.text import fold

Message = dict[str, Any]  # as in OpenAI's API: its content is text, or a list of parts

PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}|\{([^\W\d]\w*)\}")


def placeholders(text: str) -> set[str]:
    """Return the names of the placeholders in `text`, case-folded to match any column."""
    return {fold(double or single) for double, single in PLACEHOLDER.findall(text)}


def messages(
    text: str,
    turns: Sequence[Message],
    input: str | Sequence[Message],
    columns: Mapping[str, object],
    slot: str | None,
    context: Sequence[str] = (),
) -> list[Message]:
    """Return a request: a system message, the few-shot `turns`, then the input.

    The `context` columns precede the input in its message. A text that contains the placeholder
    `slot` places the input itself, and becomes the user message instead. An input that is a chat
    keeps its turns, and its own system message follows the text.
    """
    *earlier, last = [message("user", input)] if isinstance(input, str) else input
    placed, said = placeholders(text), text_of(last, image="")
    preface = "".join(
        f"{name}: {as_text(value)}\n\n"
        for name, value in columns.items()
        if context
        and fold(name) in context
        and fold(name) not in placed
        and value not in (None, "")
    )
    if slot is not None and slot in placed:
        text, last = "", _with_text(last, preface + _fill(text, {**columns, slot: said}))
    elif preface:
        last = _with_text(last, preface + said)
    own = [text_of(turn) for turn in earlier if turn["role"] == "system"]
    system = "\n\n".join(filter(None, [_fill(text, columns) if placed else text, *own]))
    rest = [*turns, *(turn for turn in earlier if turn["role"] != "system"), last]
    return [message("system", system), *rest] if system else rest


def message(role: str, content: object) -> Message:
    return {"role": role, "content": content}


def _with_text(turn: Message, text: str) -> Message:
    """Return a user message with `text` in place of the text of `turn`, and the same images."""
    if isinstance(turn["content"], str):
        return message("user", text)
    images = (part for part in turn["content"] if part["type"] != "text")
    return message("user", [{"type": "text", "text": text}, *images])


def text_of(message: Message, image: str = "[an image]") -> str:
    """Return a message's text, with `image` standing for each image in it."""
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (part.get("text", image) for part in content)))


def images_in(turns: Sequence[Message]) -> list[str]:
    """Return the URLs of the images in `turns`."""
    parts = (
        part for turn in turns if isinstance(turn["content"], list) for part in turn["content"]
    )
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def _fill(text: str, columns: Mapping[str, object]) -> str:
    """Replace each placeholder that names a column with its value, and leave the others."""
    values = {fold(name): value for name, value in columns.items()}

    def value(match: re.Match[str]) -> str:
        name = fold(match[1] or match[2])
        return as_text(values[name]) if name in values else match[0]

    return PLACEHOLDER.sub(value, text)
