"""Local mode's Redis, which runs while any command needs it, whichever one started it."""

import fcntl
import os
import socket
import subprocess
import time

from evofleet.infra.embedded.locks import is_locked, try_lock
from evofleet.infra.embedded.paths import LocalPaths

_SHUTDOWN_SECONDS = 30


class SharedServer:
    """One command's use of that Redis. File locks count the users."""

    def __init__(self, home: LocalPaths, program: str) -> None:
        self._home, self._program = home, program
        self._use = self._home.users_lock.open("ab")
        fcntl.flock(self._use, fcntl.LOCK_SH)  # waits for a shutdown that is under way
        self._child: subprocess.Popen[bytes] | None = None

    def ensure_running(self) -> int | None:
        """Start the server if none runs. Return its exit status if ours has failed."""
        if self._child and (status := self._child.poll()) and status > 0:
            return status
        if lock := try_lock(self._home.server_lock):
            with lock, self._home.redis_log.open("wb") as log:
                self._child = subprocess.Popen(
                    self._command(),
                    cwd=self._home.private,
                    env=os.environ | {"LC_ALL": "C"},  # it refuses a locale that is not installed
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )
        return None

    def leave(self) -> None:
        """Give up our use of the server, and stop it if we were its last user."""
        self._use.close()
        if last := try_lock(self._home.users_lock):
            with last:
                deadline = time.monotonic() + _SHUTDOWN_SECONDS
                while is_locked(self._home.server_lock) and time.monotonic() < deadline:
                    self._ask_to_stop()
                    time.sleep(0.01)
                if self._child:
                    self._child.kill()
                    self._child.wait()

    def _command(self) -> list[str]:
        # Every write reaches the kernel before its reply, so killing the server loses nothing.
        # `everysec` would put off writes while the disk is slow.
        return [
            self._program,
            *("--port", "0", "--unixsocket", str(self._home.socket), "--unixsocketperm", "600"),
            *("--appendonly", "yes", "--appendfsync", "no", "--save", ""),
        ]

    def _ask_to_stop(self) -> None:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_SHUTDOWN_SECONDS)
            try:
                connection.connect(str(self._home.socket))
                connection.sendall(b"SHUTDOWN\r\n")
                connection.recv(1)
            except OSError:  # it is not listening yet, or no longer; its lock tells which
                return
