"""Runs a module's `main` as a child of the warden, and dies with the warden."""

import faulthandler
import gc
import os
import pickle
import signal
import threading
from importlib import import_module

from evofleet.infra.embedded.parent_pipe import Lifeline

_FROZEN_SECONDS = 60
_YOUNG_OBJECTS = 50_000  # hundreds of open calls hold far more than the usual 700


def _watch(lifeline: Lifeline) -> None:
    while lifeline.holds(1):
        # Code that never releases the interpreter stops this thread too. The timer needs no
        # Python: it logs where each thread is, and ends the process.
        faulthandler.dump_traceback_later(_FROZEN_SECONDS, exit=True)
    os.killpg(0, signal.SIGKILL)  # the group also holds whatever the user's code started


if __name__ == "__main__":
    tie = Lifeline()
    threading.Thread(target=_watch, args=(tie,), daemon=True).start()
    module, arguments = tie.orders
    gc.disable()  # imports make objects that live for good
    main = import_module(module).main
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()
    main(*pickle.loads(arguments))
