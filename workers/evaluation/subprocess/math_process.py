"""Comparing mathematics in a process of its own.

sympy can hold the GIL for hours on a reply such as 9^{9^{9^9}}, so a thread would not do.
"""

import asyncio
import json
import signal
import socket
import subprocess

from evofleet.infra.embedded.executables import python_module
from evofleet.pipelines.scoring.objectives import Unusable

_CPU_SECONDS = 5.0  # for one pair; unlike the clock's, they do not depend on the machine's load
_LONGEST_WAIT = 120  # seconds, with the start of the process


class MathProcess:
    """Starts at the first comparison, serves one at a time, and ends with the worker."""

    def __init__(self, seconds: float = _CPU_SECONDS) -> None:
        self._seconds, self._turn = seconds, asyncio.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    async def equal(self, expected: str, given: str) -> bool:
        """Return whether two expressions are equal. Those that take too long to compare are not."""
        async with self._turn:
            process, channel = self._running = self._running or self._start()
            answer = b""
            try:
                async with asyncio.timeout(_LONGEST_WAIT):
                    answer = await _exchange(channel, json.dumps([expected, given]))
            except OSError as error:  # which a timeout is too
                raise Unusable(f"math-verify's process did not answer: {error!r}") from error
            finally:
                if not answer:  # or a late one would pass for the next pair's
                    self.close()
            if not answer and process.returncode != -signal.SIGPROF:
                raise Unusable("math-verify's process ended. The worker's log has the reason")
            return answer == b"true\n"

    def close(self) -> None:
        """End the process. The next comparison starts another."""
        if self._running:
            (process, channel), self._running = self._running, None
            channel.close()
            process.kill()
            process.wait()

    def _start(self) -> tuple["subprocess.Popen[bytes]", socket.socket]:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        command = python_module("evofleet.workers.evaluation.subprocess.math_main")
        with theirs:
            process = subprocess.Popen(
                [*command, str(self._seconds)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                start_new_session=True,  # Ctrl-C lets a worker finish its rows
            )
        return process, ours


async def _exchange(channel: socket.socket, line: str) -> bytes:
    """Send a line, and return the line that answers it, or nothing if the other side ends."""
    loop, answer = asyncio.get_running_loop(), b""
    await loop.sock_sendall(channel, f"{line}\n".encode())
    while not answer.endswith(b"\n"):
        if not (part := await loop.sock_recv(channel, 64)):
            return b""
        answer += part
    return answer
