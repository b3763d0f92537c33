"""A child process that any OS thread can start. gevent's `Popen` works only in the main one."""

import fcntl
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from evofleet.infra.event_loop import unpatched


class ChildProcess:
    """A process that has `descriptors` as its own 0, 1 and so on.

    It has a process group of its own, since Ctrl-C lets a worker finish its rows. (Not every
    build of Python can spawn a session.)
    """

    def __init__(
        self,
        command: Sequence[str],
        descriptors: Sequence[int],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        with ExitStack() as temporary:
            copies = []
            for its, own in enumerate(descriptors):
                # A low number could be overwritten by an earlier copy.
                high = fcntl.fcntl(own, fcntl.F_DUPFD_CLOEXEC, len(descriptors))
                temporary.callback(os.close, high)
                copies.append((os.POSIX_SPAWN_DUP2, high, its))
            self._pid: int = unpatched("os", "posix_spawn")(
                command[0], command, environment or os.environ, file_actions=copies, setpgroup=0
            )
        self._status: int | None = None

    def status(self, *, wait: bool = False) -> int | None:
        """Return the exit status, which is negative for a signal, or None while it runs."""
        if self._status is None:
            try:
                pid, status = unpatched("os", "waitpid")(self._pid, 0 if wait else os.WNOHANG)
            except ChildProcessError:  # a host's handler of SIGCHLD took the status
                pid, status = self._pid, 0
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status

    def kill(self) -> None:
        """End it, with whatever it has started."""
        # With the group already gone, macOS says that we lack permission.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        self.status(wait=True)
