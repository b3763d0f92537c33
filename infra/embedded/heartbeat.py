"""How a parent tells that a child's interpreter is stuck, without reading a clock.

A clock goes on while every process is stopped, as when a laptop sleeps, and a child would then
seem stuck on waking. So the parent counts its own polls, which stop with everything else.
"""

import faulthandler
import os
import signal
from contextlib import suppress

DUMP_AND_EXIT = signal.SIGUSR2


class Heartbeat:
    """The child's end of the pipe."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        os.set_inheritable(descriptor, False)
        # This handler needs no Python, so it can log where each thread is stuck.
        faulthandler.register(DUMP_AND_EXIT, chain=True)

    def send(self) -> None:
        with suppress(BrokenPipeError, BlockingIOError):  # the parent is gone, or is stopped
            os.write(self._descriptor, b".")


class Monitor:
    """The parent's end. `descriptor` is the other one, which its child inherits."""

    def __init__(self) -> None:
        self._pipe, self.descriptor = os.pipe()
        for end in (self._pipe, self.descriptor):
            os.set_blocking(end, False)
        self._silent_polls = 0

    def poll(self) -> int:
        """Return the number of polls in a row that have found no heartbeat."""
        try:
            os.read(self._pipe, 2**16)
        except BlockingIOError:
            self._silent_polls += 1
        else:
            self._silent_polls = 0
        return self._silent_polls

    def close(self) -> None:
        os.close(self._pipe)
        os.close(self.descriptor)
