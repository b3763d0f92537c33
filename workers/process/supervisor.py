"""Supervising several worker processes under one command. They are forks, so restarts are quick."""

import faulthandler
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from ctypes import c_bool
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

log = logging.getLogger(__name__)

_PAUSE = 0.5  # seconds between restarts, and between looks at the parent
_STOPS = {signal.SIGTERM, signal.SIGINT}
_FROZEN = 60  # seconds
_leaving: c_bool | None = None  # in a child: set when it drains in order to be replaced


def supervise(work: Callable[[], None], processes: int) -> None:
    """Keep `processes` forks running `work`, and replace any that ends or asks for that.

    On SIGTERM or SIGINT, send each of them SIGTERM and wait for them to drain.
    """
    children: dict[BaseProcess, c_bool] = {}
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        for child in children:
            child.terminate()

    for number in _STOPS:
        signal.signal(number, stop)
    while children or not stopping:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)  # until each new child is on the list
        while not stopping and sum(not each.value for each in children.values()) < processes:
            fork = multiprocessing.get_context("fork")
            child = fork.Process(
                target=_child, args=(work, os.getpid(), leaving := fork.RawValue(c_bool))
            )
            children[child] = leaving
            child.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        wait([child.sentinel for child in children], _PAUSE)
        for ended in [child for child in children if not child.is_alive()]:
            if not (children.pop(ended).value or stopping):
                log.warning(
                    "process %s ended with status %s, and is replaced", ended.pid, ended.exitcode
                )
                time.sleep(_PAUSE)


def ask_for_replacement() -> None:
    """Have the supervisor, if there is one, start another process while this one drains."""
    if _leaving is not None:
        _leaving.value = True


def _child(work: Callable[[], None], parent: int, leaving: c_bool) -> None:
    """Run `work` in a fork, with its own process group and the default signal handlers."""
    global _leaving
    _leaving = leaving
    os.setpgid(0, 0)  # or Ctrl-C would reach it twice, which Celery takes as a call to quit at once
    for number in _STOPS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    work()


def _watch(parent: int) -> None:
    """Send this process SIGTERM once the supervisor has died, and exit if Python freezes."""
    while os.getppid() == parent:
        # Code that never releases the GIL stops this thread too. The timer needs no Python: it
        # logs where each thread is, and ends the process.
        faulthandler.dump_traceback_later(_FROZEN, exit=True, file=2)
        time.sleep(_PAUSE)
    faulthandler.cancel_dump_traceback_later()
    os.kill(os.getpid(), signal.SIGTERM)
