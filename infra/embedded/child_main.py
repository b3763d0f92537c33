"""A script that runs a module's `main` as a child of the watchdog, and dies with the watchdog."""

import faulthandler
import gc
import os
import pickle
import signal
import threading
from importlib import import_module

from evofleet.infra.collector import collect_rarely
from evofleet.infra.embedded.parent_pipe import ParentPipe

_FROZEN_SECONDS = 60


def _watch(parent: ParentPipe) -> None:
    """Kill this process group once the watchdog is gone, and exit if the interpreter freezes."""
    while parent.is_open(1):
        # Code that never releases the interpreter stops this thread too. The timer needs no
        # Python: it logs where each thread is, and ends the process.
        faulthandler.dump_traceback_later(_FROZEN_SECONDS, exit=True)
    os.killpg(0, signal.SIGKILL)  # the group also holds whatever the user's code started


if __name__ == "__main__":
    pipe = ParentPipe()
    threading.Thread(target=_watch, args=(pipe,), daemon=True).start()
    module, arguments = pipe.arguments
    gc.disable()  # imports make objects that live for good
    main = import_module(module).main
    collect_rarely()
    gc.enable()
    main(*pickle.loads(arguments))
