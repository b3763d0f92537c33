"""A child process that any OS thread can start. gevent's `Popen` works only in the main one."""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from evofleet.infra.event_loop import unpatched


class PipedProcess:
    """A process with pipes as its stdin and stdout.

    It has a process group of its own, since Ctrl-C lets a worker finish its rows.
    """

    def __init__(self, command: Sequence[str]) -> None:
        (its_input, requests), (answers, its_output) = os.pipe(), os.pipe()
        self._requests, self._answers = os.fdopen(requests, "wb"), os.fdopen(answers, "rb")
        with os.fdopen(its_input, "rb"), os.fdopen(its_output, "wb"):
            ends = [(os.POSIX_SPAWN_DUP2, its_input, 0), (os.POSIX_SPAWN_DUP2, its_output, 1)]
            spawn = unpatched("os", "posix_spawn")
            self._pid: int = spawn(command[0], command, os.environ, file_actions=ends, setpgroup=0)
        self._status: int | None = None

    def exchange(self, line: bytes) -> bytes | None:
        """Send a line, and return the line that answers it, or None if the process has ended."""
        try:
            self._requests.write(line)
            self._requests.flush()
        except BrokenPipeError:
            return None
        answer = self._answers.readline()
        return answer if answer.endswith(b"\n") else None

    def status(self, *, wait: bool = False) -> int | None:
        """Return the exit status, which is negative for a signal, or None while it runs."""
        if self._status is None:
            try:
                pid, status = unpatched("os", "waitpid")(self._pid, 0 if wait else os.WNOHANG)
            except ChildProcessError:  # a host's handler of SIGCHLD took the status
                pid, status = self._pid, 0
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status

    def end(self) -> None:
        if self.status() is None:
            os.kill(self._pid, signal.SIGKILL)
            self.status(wait=True)
        self._answers.close()
        with suppress(BrokenPipeError):  # from what it never read
            self._requests.close()
