"""Embeds a row's images in its messages, within the limits on their size."""

import base64
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evofleet.client.data.files import LARGEST_FILE, TOO_MUCH, read_bytes
from evofleet.pipelines.errors import BadInput

_LARGEST_IMAGE = 8 * 2**20  # bytes
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


class Images:
    """Reads the images of one row, whose paths are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._size = folder, 0

    def part(self, image: object) -> dict[str, Any]:
        """Return an image as a part of a message."""
        url = _url(image, self._folder)
        self._size += len(url)
        if self._size > LARGEST_FILE:
            raise BadInput(TOO_MUCH)
        return {"type": "image_url", "image_url": {"url": url}}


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
