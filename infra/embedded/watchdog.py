"""One command's watchdog. It restarts what dies, and clears up when the command is gone.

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
from evofleet.infra.embedded.paths import Home
from evofleet.infra.embedded.redis_server import SharedServer

_MOST_RESTARTS = 30
_TAIL = 3000  # characters of a log


class _Service:
    def __init__(self, module: str, arguments: bytes, log: Path) -> None:
        self._orders, self._log, self._restarts = (module, arguments), log, 0
        self._start()

    def keep_up(self) -> None:
        if (status := self._child.poll()) is None:
            return
        if status > 0 or self._restarts == _MOST_RESTARTS:
            _give_up(self._orders[0], status, self._log)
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
        parent_pipe.send(self._child, self._orders)


def _give_up(name: str, status: int, log: Path) -> None:
    tail = log.read_text("utf-8", errors="replace")[-_TAIL:].strip()
    sys.exit(f"{name} ended with status {status}. The end of {log}:\n{tail}")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    tie = parent_pipe.Lifeline()
    folder, program, run, modules = tie.orders
    home = Home(folder)
    with ExitStack() as clear_up:
        server = SharedServer(home, program)
        clear_up.callback(server.leave)
        server.keep_up()
        services = []
        for module, arguments in modules.items():
            services.append(_Service(module, arguments, home.run_log(run)))
            clear_up.callback(services[-1].stop)
        while tie.holds(0.2):
            if status := server.keep_up():
                _give_up(program, status, home.redis_log)
            for service in services:
                service.keep_up()


if __name__ == "__main__":
    main()
