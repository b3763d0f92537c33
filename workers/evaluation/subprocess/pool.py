"""Calling a function in reusable subprocesses, under limits of CPU time and memory.

A regular expression, a template or sympy can hold the GIL for hours, so a thread would not do.
"""

import atexit
import json
import os
import signal
import sys
from collections.abc import Callable
from threading import Lock
from typing import Any

from evofleet.infra.embedded.executables import python_module
from evofleet.pipelines.errors import StackError
from evofleet.pipelines.text import clip
from evofleet.workers.evaluation.subprocess.piped_process import PipedProcess

LIMITS_MEMORY = sys.platform == "linux"  # macOS rejects RLIMIT_DATA
_MOST_IDLE = 4  # processes that a pool keeps, as one takes far longer to start than to answer
_idle: dict["ProcessPool", list[PipedProcess]] = {}
_lock = Lock()


class NoAnswer(Exception):
    """The function raised, or passed a limit. The message says which."""


class TooSlow(NoAnswer):
    """The function used up its CPU time."""


class ProcessPool:
    """Runs the function that `factory` returns. A call never waits for another's process.

    `seconds` are of CPU time, which unlike the clock's does not depend on the machine's load.
    """

    def __init__(self, factory: Callable[[], object], seconds: float, memory_mb: int = 0) -> None:
        self._name, self._seconds = f"{factory.__module__}:{factory.__name__}", seconds
        self._memory = memory_mb << 20 if LIMITS_MEMORY else 0

    def call(self, *arguments: object) -> Any:
        """Block until the function returns, or raise `NoAnswer`. Both ways, values are JSON."""
        request, process = json.dumps(arguments).encode() + b"\n", self._take()
        try:
            line = process.exchange(request)
        except BaseException:
            process.end()
            raise
        if line is None:
            status = process.status(wait=True)
            process.end()
            if status == -signal.SIGPROF:
                raise TooSlow(f"it takes more than {self._seconds:g} s of processor time")
            raise StackError(f"the process for {self._name} ended with status {status}")
        self._keep(process)
        answer = json.loads(line)
        if "error" in answer:
            raise NoAnswer(clip(answer["error"], 600))
        return answer["value"]

    def _take(self) -> PipedProcess:
        """Return an idle process that is still alive, or else a new one."""
        with _lock:
            while _idle.get(self):
                if (process := _idle[self].pop()).status() is None:
                    return process
                process.end()
        command = python_module("evofleet.workers.evaluation.subprocess.pool_main")
        return PipedProcess([*command, self._name, str(self._seconds), str(self._memory)])

    def _keep(self, process: PipedProcess) -> None:
        with _lock:
            (idle := _idle.setdefault(self, [])).append(process)
            if len(idle) > _MOST_IDLE:
                idle.pop(0).end()


@atexit.register
def end_idle() -> None:
    """End the idle processes of every pool."""
    while _idle:
        for process in _idle.popitem()[1]:
            process.end()


os.register_at_fork(after_in_child=_idle.clear)  # two processes must not share a pipe
