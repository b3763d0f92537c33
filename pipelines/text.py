"""Small operations on the text of users and models."""

import json
import re
import unicodedata
from typing import Any

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BASE64 = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{64,}|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}=*")
# Not NFKC, which would also make 10² the same as 102.
_FULL_WIDTH = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def clip(text: str, limit: int) -> str:
    """Shorten `text` to about `limit` characters by cutting out its middle.

    The end is kept, since answers and errors come last.
    """
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters clipped] {text[len(text) - half :]}"


def trimmed(text: str) -> str:
    """Drop blank lines at the start and white space at the end. The indentation stays."""
    start = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, start) + 1 :].rstrip()


def without_binary(text: str) -> str:
    """Replace base64, as of an image, with its size. A model can read nothing in it."""

    def stand_in(match: re.Match[str]) -> str:
        is_encoded = len(set(match[0])) > 32 or text.endswith(";base64,", 0, match.start())
        return f"[{len(match[0]) * 3 // 4:,} bytes]" if is_encoded else match[0]

    return _BASE64.sub(stand_in, text)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which a cut-off emoji leaves and no store accepts."""
    return text.encode(errors="replace").decode()


def json_or_none(text: str) -> Any:
    """Parse a text that may not be JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def printable(text: str) -> str:
    """Escape the control characters that could drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def tidy(text: str) -> str:
    """Normalize spaces, accents and full-width letters, so that equal texts compare equal."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Normalize `text` as `tidy` does, and fold its letter case too."""
    return tidy(text).casefold()


def quoted(tag: str, text: str) -> str:
    """Wrap `text` in a pair of tags, for a request to a model.

    A closing tag inside it is broken up, so that the text cannot pose as part of the request.
    """
    return f"<{tag}>\n{text.replace(f'</{tag}>', f'</ {tag}>')}\n</{tag}>"


def new_sentences(before: str, after: str) -> list[str]:
    """Return the sentences of `after` that `before` lacks."""
    known = {"", *_SENTENCE_END.split(before)}
    return [part for part in _SENTENCE_END.split(after) if part not in known]


def count(number: int, noun: str) -> str:
    """Format a number with its noun, as in "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
