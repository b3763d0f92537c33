"""Supervising several worker processes under one command. They are forks, so restarts are quick."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

log = logging.getLogger(__name__)

_PAUSE = 0.5  # seconds between restarts, and between looks at the parent
_STOPS = {signal.SIGTERM, signal.SIGINT}


def supervise(work: Callable[[], None], processes: int) -> None:
    """Keep `processes` forks running `work`, and replace any that ends.

    On SIGTERM or SIGINT, send each of them SIGTERM and wait for them to drain.
    """
    children: list[BaseProcess] = []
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
        while len(children) < processes and not stopping:
            fork = multiprocessing.get_context("fork")
            children.append(fork.Process(target=_child, args=(work, os.getpid())))
            children[-1].start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        wait([child.sentinel for child in children], _PAUSE)
        for ended in [child for child in children if not child.is_alive()]:
            children.remove(ended)
            if not stopping:
                log.warning(
                    "process %s ended with status %s, and is replaced", ended.pid, ended.exitcode
                )
                time.sleep(_PAUSE)


def _child(work: Callable[[], None], parent: int) -> None:
    """Run `work` in a fork, with its own process group and the default signal handlers."""
    os.setpgid(0, 0)  # or Ctrl-C would reach it twice, which Celery takes as a call to quit at once
    for number in _STOPS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    threading.Thread(target=_drain_when_orphaned, args=(parent,), daemon=True).start()
    work()


def _drain_when_orphaned(parent: int) -> None:
    """Send this process SIGTERM once the supervisor has died."""
    while os.getppid() == parent:
        time.sleep(_PAUSE)
    os.kill(os.getpid(), signal.SIGTERM)
