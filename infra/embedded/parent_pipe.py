"""A child process's link to its parent through stdin.

The child's arguments arrive there, and it closes when the parent dies.
"""

import os
import subprocess
from multiprocessing.connection import Connection
from typing import Any


def send(child: "subprocess.Popen[bytes]", arguments: object) -> None:
    """Send a child its arguments.

    Pickle is safe here: the pipe joins two processes of one command, and nothing is stored.
    """
    assert child.stdin is not None
    with Connection(os.dup(child.stdin.fileno()), readable=False) as pipe:
        pipe.send(arguments)


class ParentPipe:
    """The child's end. Creating it takes over stdin and reads `arguments`."""

    def __init__(self) -> None:
        self._parent = os.getppid()
        self._pipe = Connection(os.dup(0), writable=False)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # user code must not wait on the pipe
        self.arguments: Any = self._pipe.recv()

    def is_open(self, seconds: float) -> bool:
        """Wait up to `seconds`, and return False if the parent has died or said to stop.

        A fork of the parent can keep the pipe open, so the parent's id is checked too.
        """
        return not self._pipe.poll(seconds) and os.getppid() == self._parent
