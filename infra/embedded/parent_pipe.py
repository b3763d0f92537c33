"""A child's tie to its parent: orders arrive on stdin, and stdin closes when the parent dies."""

import os
import subprocess
from multiprocessing.connection import Connection
from typing import Any


def send(child: "subprocess.Popen[bytes]", orders: object) -> None:
    """Pickle is safe here: this pipe joins two processes of one command, and nothing is stored."""
    assert child.stdin is not None
    with Connection(os.dup(child.stdin.fileno()), readable=False) as pipe:
        pipe.send(orders)


class Lifeline:
    def __init__(self) -> None:
        self._parent = os.getppid()
        self._pipe = Connection(os.dup(0), writable=False)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # user code must not wait on the pipe
        self.orders: Any = self._pipe.recv()

    def holds(self, seconds: float) -> bool:
        """Waits up to `seconds` for the parent to die, or to say anything more.

        A fork of the parent can keep the pipe open, so the parent's id is checked too.
        """
        return not self._pipe.poll(seconds) and os.getppid() == self._parent
