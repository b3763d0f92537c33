"""The log format of evofleet's own processes. A host app keeps its own logging."""

import json
import logging
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime

from evofleet.infra.redaction import redact
from evofleet.pipelines.text import printable

# The run, the task and the job that the current asyncio task is working on.
subject = ContextVar[Mapping[str, object] | None]("subject", default=None)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        about = "".join(f" {name}={value}" for name, value in (subject.get() or {}).items())
        head = f"{self.formatTime(record)} {record.levelname} {record.name}{about}"
        # Indented, so that quoted text cannot pose as a record.
        return printable(f"{head}: {redact(super().format(record))}").replace("\n", "\n  ")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": redact(super().format(record)),
        }
        return json.dumps(head | dict(subject.get() or {}))


def log_to_stderr(level: int, *, as_json: bool = False) -> None:
    """Send redacted logs to stderr: evofleet's from `level`, and others' from WARNING."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("evofleet").setLevel(level)
    logging.captureWarnings(True)
