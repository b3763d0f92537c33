"""Redaction of secrets from errors and logs, as providers and tracebacks repeat them."""

import os
import re
from functools import cache

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SHORTEST = 8  # a shorter value is a placeholder, and hiding it would garble ordinary words
_URL_LOGIN = re.compile(r"(://(?:[^/:@\s]{0,256}:)?)[^/@\s]{1,1024}(?=@)")
_URL_QUERY = re.compile(r"(?i)([?&][\w-]{0,32}(?:key|token|secret|password|sig|code)=)[^&\s'\"]+")

_is_secret = cache(_SECRET_NAME.search)


def redact(text: str) -> str:
    """Mask the values of secret environment variables, and the credentials in URLs."""
    return _URL_QUERY.sub(r"\1[secret]", _URL_LOGIN.sub(r"\1[password]", without_keys(text)))


def without_keys(text: str) -> str:
    """Mask only the values of secret environment variables, in a text that is still to be used."""
    for name in filter(_is_secret, os.environ):
        if len(value := os.environ[name].strip()) >= _SHORTEST:
            text = text.replace(value, f"[{name}]")
    return text
