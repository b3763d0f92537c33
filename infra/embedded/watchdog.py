"""A script that starts one command's services, restarts what dies, and cleans up after it.

It has a session of its own, so neither Ctrl-C nor a kill of the command's group reaches it.
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from evofleet.infra import durations
from evofleet.infra.embedded import append_only, heartbeat, parent_pipe
from evofleet.infra.embedded.executables import python_module
from evofleet.infra.embedded.paths import LocalPaths
from evofleet.infra.embedded.redis_server import SharedServer

_POLL = 0.2  # seconds
_MOST_RESTARTS = 30
_TAIL = 3000  # characters of a log


class _Service:
    """A worker or a scheduler, in a process group of its own."""

    def __init__(self, module: str, arguments: bytes, log: Path) -> None:
        self._module, self._arguments, self._log, self._restarts = module, arguments, log, 0
        self._monitor = heartbeat.Monitor()
        self._start()

    def ensure_running(self) -> None:
        """Restart the service if a signal ended it or it exited with 0.

        Give up if it failed, is stuck, or has been killed too often.
        """
        if (status := self._child.poll()) is None:
            if self._monitor.poll() * _POLL > durations.STUCK_AFTER:
                self._give_up_as_stuck()
            return
        if status > 0 or self._restarts == _MOST_RESTARTS:
            _give_up(f"{self._module} ended with status {status}", self._log)
        self.stop()
        self._restarts += status != 0  # one that exits with 0 asks to be replaced
        self._start()

    def stop(self) -> None:
        # With the group already gone, macOS says that we lack permission.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def _give_up_as_stuck(self) -> None:
        self._child.send_signal(heartbeat.DUMP_AND_EXIT)
        with suppress(subprocess.TimeoutExpired):  # it is killed on the way out
            self._child.wait(timeout=5)
        _give_up(
            f"{self._module} was stuck for {durations.STUCK_AFTER:g} s, probably in code that "
            "never releases Python's interpreter lock",
            self._log,
        )

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                python_module("evofleet.infra.embedded.child_main"),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[self._monitor.descriptor],
                start_new_session=True,
            )
        parent_pipe.send(self._child, (self._module, self._arguments, self._monitor.descriptor))


def _give_up(problem: str, log: Path) -> None:
    """Exit with the end of the failed process's log, which the command then reports."""
    tail = log.read_text("utf-8", errors="replace")[-_TAIL:].strip()
    sys.exit(f"{problem}. The end of {log}:\n{tail}")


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
        while pipe.is_open(_POLL):
            if status := server.ensure_running():
                if damage := append_only.damage(home, program):
                    sys.exit(damage)
                _give_up(f"{program} ended with status {status}", home.redis_log)
            for service in services:
                service.ensure_running()


if __name__ == "__main__":
    main()
