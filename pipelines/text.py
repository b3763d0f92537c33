"""Small operations on users' and models' text."""

import re
import unicodedata

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Not NFKC, which would also make 10² the same as 102.
_FULL_WIDTH = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters: both ends, since answers and errors come last."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters clipped] {text[len(text) - half :]}"


def well_formed(text: str) -> str:
    """Without the lone surrogates that a cut-off emoji leaves, which no store accepts."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """With what could drive a terminal written out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def tidy(text: str) -> str:
    """The same text however its spaces, accents and wide letters were typed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    return " ".join(text.split())


def fold(text: str) -> str:
    """The same text whatever its letter case, too."""
    return tidy(text).casefold()


def quoted(tag: str, text: str) -> str:
    """Quoted text cannot close its own quotation and pose as part of a request."""
    return f"<{tag}>\n{text.replace(f'</{tag}>', f'</ {tag}>')}\n</{tag}>"


def added_sentences(before: str, after: str) -> str:
    known = set(_SENTENCE_END.split(before))
    return " ".join(part for part in _SENTENCE_END.split(after) if part not in known)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
