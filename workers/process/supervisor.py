"""Supervising several worker processes under one command. They are forks, so restarts are quick."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from ctypes import c_bool

from evofleet.infra import durations
from evofleet.infra.embedded.heartbeat import DUMP_AND_EXIT, Heartbeat, Monitor

log = logging.getLogger(__name__)

_PAUSE = durations.RENEWAL / 2  # between restarts, heartbeats and looks for them
_STOPS = {signal.SIGTERM, signal.SIGINT}
_leaving: c_bool | None = None  # in a child: set when it drains in order to be replaced


class _Child:
    """A worker process, as the supervisor sees it."""

    def __init__(self, work: Callable[[], None]) -> None:
        fork = multiprocessing.get_context("fork")
        self.leaving, self._monitor = fork.RawValue(c_bool), Monitor()
        self._polls_stuck = 0
        arguments = (work, os.getpid(), self.leaving, self._monitor.descriptor)
        self.process = fork.Process(target=_run, args=arguments)
        self.process.start()

    def end_if_stuck(self) -> None:
        """Have a silent process log its stacks and exit, and kill it if it does not."""
        if not (self._polls_stuck or self._monitor.poll() * _PAUSE > durations.STUCK_AFTER):
            return
        self._polls_stuck += 1
        if self._polls_stuck == 1:
            log.warning("process %s is stuck, and is replaced", self.process.pid)
            self.leaving.value = True
            assert self.process.pid
            os.kill(self.process.pid, DUMP_AND_EXIT)
        elif self._polls_stuck * _PAUSE > durations.STUCK_AFTER / 2:
            self.process.kill()

    def close(self) -> None:
        self._monitor.close()


def supervise(work: Callable[[], None], processes: int) -> None:
    """Keep `processes` forks running `work`, and replace any that ends, is stuck or asks for that.

    On SIGTERM or SIGINT, send each of them SIGTERM and wait for them to drain.
    """
    children: list[_Child] = []
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        for child in children:
            child.process.terminate()

    for number in _STOPS:
        signal.signal(number, stop)
    while children or not stopping:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)  # until each new child is on the list
        while not stopping and sum(not each.leaving.value for each in children) < processes:
            children.append(_Child(work))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        time.sleep(_PAUSE)  # always in full, as silence is counted in these
        for child in children[:]:
            if child.process.is_alive():
                child.end_if_stuck()
                continue
            children.remove(child)
            child.close()
            if not (child.leaving.value or stopping):
                ended = child.process.pid, child.process.exitcode
                log.warning("process %s ended with status %s, and is replaced", *ended)


def ask_for_replacement() -> None:
    """Have the supervisor, if there is one, start another process while this one drains."""
    if _leaving is not None:
        _leaving.value = True


def _run(work: Callable[[], None], parent: int, leaving: c_bool, descriptor: int) -> None:
    """Run `work` in a fork, with its own process group and the default signal handlers."""
    global _leaving
    _leaving = leaving
    os.setpgid(0, 0)  # or Ctrl-C would reach it twice, which Celery takes as a call to quit at once
    for number in _STOPS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    threading.Thread(target=_watch, args=(parent, Heartbeat(descriptor)), daemon=True).start()
    work()


def _watch(parent: int, heartbeat: Heartbeat) -> None:
    """Send the supervisor heartbeats, and this process SIGTERM once the supervisor has died."""
    while os.getppid() == parent:
        heartbeat.send()  # code that never releases the interpreter stops this thread too
        time.sleep(_PAUSE)
    os.kill(os.getpid(), signal.SIGTERM)
