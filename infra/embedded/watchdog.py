"""A script that starts one command's services, restarts what dies, and cleans up after it.

It has a session of its own, so neither Ctrl-C nor a kill of the command's group reaches it.
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from evofleet.infra.embedded import parent_pipe
from evofleet.infra.embedded.executables import python_module
from evofleet.infra.embedded.paths import LocalPaths
from evofleet.infra.embedded.redis_server import SharedServer

_MOST_RESTARTS = 30
_TAIL = 3000  # characters of a log


class _Service:
    """A worker or a scheduler, in a process group of its own."""

    def __init__(self, module: str, arguments: bytes, log: Path) -> None:
        self._arguments, self._log, self._restarts = (module, arguments), log, 0
        self._start()

    def ensure_running(self) -> None:
        """Restart the service if a signal ended it or it exited with 0.

        Give up if it failed, or has been restarted too often.
        """
        if (status := self._child.poll()) is None:
            return
        if status > 0 or self._restarts == _MOST_RESTARTS:
            _give_up(self._arguments[0], status, self._log)
        self.stop()
        self._restarts += 1
        self._start()

    def stop(self) -> None:
        # With the group already gone, macOS says that we lack permission.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                python_module("evofleet.infra.embedded.child_main"),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        parent_pipe.send(self._child, self._arguments)


def _give_up(name: str, status: int, log: Path) -> None:
    """Exit with the end of the failed process's log, which the command then reports."""
    tail = log.read_text("utf-8", errors="replace")[-_TAIL:].strip()
    sys.exit(f"{name} ended with status {status}. The end of {log}:\n{tail}")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    pipe = parent_pipe.ParentPipe()
    folder, program, run, modules = pipe.arguments
    home = LocalPaths(folder)
    with ExitStack() as cleanup:
        server = SharedServer(home, program)
        cleanup.callback(server.leave)
        server.ensure_running()
        services = []
        for module, arguments in modules.items():
            services.append(_Service(module, arguments, home.run_log(run)))
            cleanup.callback(services[-1].stop)
        while pipe.is_open(0.2):
            if status := server.ensure_running():
                _give_up(program, status, home.redis_log)
            for service in services:
                service.ensure_running()


if __name__ == "__main__":
    main()
