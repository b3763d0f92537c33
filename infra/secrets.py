"""Keeps secrets out of errors and logs. Providers and tracebacks like to repeat them."""

import logging
import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SHORTEST = 8  # a shorter value is a placeholder, and hiding it would garble ordinary words
_URL_PASSWORD = re.compile(r"(://[^/:@\s]{0,256}:)[^/@\s]{1,1024}@")


def redact(text: str) -> str:
    for name in os.environ:
        if _SECRET_NAME.search(name) and len(value := os.environ[name].strip()) >= _SHORTEST:
            text = text.replace(value, f"[{name}]")
    return _URL_PASSWORD.sub(r"\1[password]@", text)


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def log_to_stderr(level: int) -> None:
    """For evofleet's own processes only: a host's logging is the host's."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("evofleet").setLevel(level)
