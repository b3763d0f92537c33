"""Capturing what evaluators print, separately for each call although they share the process."""

import sys
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any, TextIO

from evofleet.infra.redaction import without_keys

_KEPT = 10_000  # characters from each end


class CapturedOutput:
    """What one call has printed. Of a long output, only the two ends are kept."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, text: str) -> None:
        self.text += text
        if len(self.text) > 4 * _KEPT:
            self.text = self.text[:_KEPT] + self.text[-_KEPT:]


_current = ContextVar[CapturedOutput | None]("printed", default=None)


class _CapturingStream:
    """Replaces stdout or stderr. What no evaluator prints goes on to it, without API keys."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if printed := _current.get():
            printed.add(text)
            return len(text)
        self._stream.write(without_keys(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def capture(printed: CapturedOutput | None) -> None:
    """Send what this thread or asyncio task prints from now on to `printed`, or else the log."""
    for name in ("stdout", "stderr"):
        if not isinstance(stream := getattr(sys, name), _CapturingStream):
            setattr(sys, name, _CapturingStream(stream))
    _current.set(printed)
