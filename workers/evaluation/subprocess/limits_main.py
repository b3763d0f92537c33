"""A script that runs a command under limits, and ends all that the command has started.

It does so even if the worker is killed. It also writes down the command's exit status, which gevent
or a host's handler of SIGCHLD would take from the worker.
"""

import _thread
import os
import resource
import signal
import sys

_STOP = 3  # a pipe that the worker writes to, or closes by dying
_STATUS = 4  # a file


def _execute(seconds: int, size: int, command: list[str]) -> None:
    os.setsid()
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208  (pathlib is slow to import)
        if descriptor > 2:  # ours, and any that the worker inherited
            os.closerange(descriptor, descriptor + 1)  # which passes over the listing's own
    signal.alarm(seconds)  # 0 where its deadline can be paused, which only the worker knows of
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if size:  # not the address space, of which Node and Java reserve far more than they use
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


def _kill_when_told(child: int) -> None:
    os.read(_STOP, 1)
    os.kill(child, signal.SIGKILL)


def _watch(child: int) -> None:
    _thread.start_new_thread(_kill_when_told, (child,))
    _, status = os.waitpid(child, 0)
    os.write(_STATUS, b"%d" % os.waitstatus_to_exitcode(status))
    try:
        os.killpg(child, signal.SIGKILL)
    finally:  # it raises where the command has left nothing behind
        os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # a host may ignore it, and we inherit that
    if pid := os.fork():
        _watch(pid)
    _execute(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
