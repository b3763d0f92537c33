"""A child process that answers requests, a line for a line."""

import os
from collections.abc import Sequence
from contextlib import suppress

from evofleet.workers.evaluation.subprocess.child_process import ChildProcess


class PipedProcess(ChildProcess):
    """A process with pipes as its stdin and stdout."""

    def __init__(self, command: Sequence[str]) -> None:
        (its_input, requests), (answers, its_output) = os.pipe(), os.pipe()
        self._requests, self._answers = os.fdopen(requests, "wb"), os.fdopen(answers, "rb")
        with os.fdopen(its_input, "rb"), os.fdopen(its_output, "wb"):
            super().__init__(command, (its_input, its_output))

    def exchange(self, line: bytes) -> bytes | None:
        """Send a line, and return the line that answers it, or None if the process has ended."""
        try:
            self._requests.write(line)
            self._requests.flush()
        except BrokenPipeError:
            return None
        answer = self._answers.readline()
        return answer if answer.endswith(b"\n") else None

    def end(self) -> None:
        if self.status() is None:
            self.kill()
        self._answers.close()
        with suppress(BrokenPipeError):  # from what it never read
            self._requests.close()
