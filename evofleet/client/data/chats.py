"""Reads inputs that are more than a text: chat messages and images."""

import base64
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evofleet.client.data.files import read_bytes
from evofleet.client.data.layouts import ROLES, TURNS
from evofleet.pipelines.data.messages import Message, message
from evofleet.pipelines.errors import BadInput

_LARGEST_IMAGE = 8 * 2**20  # bytes
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def chat_of(value: list[Any], folder: Path) -> list[Message]:
    """Check a list of messages, and embed each image that is a file."""
    return [_turn(turn, folder) for turn in value]


def _turn(turn: object, folder: Path) -> Message:
    for speaker, said in TURNS:
        if isinstance(turn, dict) and (role := ROLES.get(str(turn.get(speaker)))):
            return message(role, _content(turn.get(said), folder))
    roles = ", ".join(ROLES)
    raise BadInput(f"the input must be text, or messages with a role ({roles}) and a content")


def with_images(chat: list[Message], images: object, folder: Path) -> list[Message]:
    """Return the chat with these images added to its last message."""
    *earlier, last = chat
    content = last["content"]
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    added = [_image(each, folder) for each in (images if isinstance(images, list) else [images])]
    return [*earlier, message("user", [p for p in parts if p.get("text") != ""] + added)]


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
