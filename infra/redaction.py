"""Redaction of secrets from errors and logs, as providers and tracebacks repeat them."""

import os
import re
from functools import cache

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SHORTEST = 8  # a shorter value is a placeholder, and hiding it would garble ordinary words
_URL_LOGIN = re.compile(r"(://(?:[^/:@\s]{0,256}:)?)[^/@\s]{1,1024}(?=@)")
_URL_QUERY = re.compile(r"(?i)([?&][\w-]{0,32}(?:key|token|secret|password|sig|code)=)[^&\s'\"]+")
_CUT = re.compile(r"(\.{3,}| \[[\d,]{1,20} characters clipped\] )")

_is_secret = cache(_SECRET_NAME.search)


def redact(text: str) -> str:
    """Mask the values of secret environment variables, and the credentials in URLs."""
    return _URL_QUERY.sub(r"\1[secret]", _URL_LOGIN.sub(r"\1[password]", without_keys(text)))


def without_keys(text: str) -> str:
    """Mask only the values of secret environment variables, in a text that is still to be used."""
    for name in filter(_is_secret, os.environ):
        if len(value := os.environ[name].strip()) >= _SHORTEST:
            text = text.replace(value, f"[{name}]")
            if "..." in text or " clipped] " in text:
                text = _without_ends(text, value, f"[{name}]")
    return text


def _without_ends(text: str, secret: str, mask: str) -> str:
    """Mask the start and the end of a secret where `clip` or `reprlib` cut out its middle."""
    if secret[:_SHORTEST] not in text and secret[-_SHORTEST:] not in text:
        return text
    parts = _CUT.split(text)  # with the cuts at the odd places
    lengths = range(len(secret) - 1, _SHORTEST - 1, -1)
    for cut in range(1, len(parts), 2):
        before, after = parts[cut - 1], parts[cut + 1]
        if start := next((n for n in lengths if before.endswith(secret[:n])), 0):
            parts[cut - 1] = before[:-start] + mask
        if end := next((n for n in lengths if after.startswith(secret[-n:])), 0):
            parts[cut + 1] = mask + after[end:]
    return "".join(parts)
