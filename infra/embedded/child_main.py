"""A script that runs a module's `main` as a child of the watchdog, and dies with the watchdog."""

import gc
import os
import pickle
import signal
import threading
from importlib import import_module

from evofleet.infra import durations
from evofleet.infra.collector import collect_rarely
from evofleet.infra.embedded.heartbeat import Heartbeat
from evofleet.infra.embedded.parent_pipe import ParentPipe


def _watch(parent: ParentPipe, heartbeat: Heartbeat) -> None:
    """Send the watchdog heartbeats, and kill this process group once it is gone."""
    while parent.is_open(durations.RENEWAL):
        heartbeat.send()  # code that never releases the interpreter stops this thread too
    os.killpg(0, signal.SIGKILL)  # the group also holds whatever the user's code started


if __name__ == "__main__":
    pipe = ParentPipe()
    module, arguments, descriptor = pipe.arguments
    threading.Thread(target=_watch, args=(pipe, Heartbeat(descriptor)), daemon=True).start()
    gc.disable()  # imports make objects that live for good
    main = import_module(module).main
    collect_rarely()
    gc.enable()
    main(*pickle.loads(arguments))
