"""A script that runs a command under limits of time and memory that outlive a killed worker."""

import os
import resource
import signal
import sys

_PIPE = 3  # the descriptor of a pipe whose other end only the worker has


def _end_with_the_worker() -> None:
    """Leave a process that kills this group once the worker's end of the pipe has closed."""
    if not os.fork():
        if not os.fork():  # so that the command has no child that it did not start
            os.read(_PIPE, 1)
            os.killpg(0, signal.SIGKILL)
        os._exit(0)
    os.wait()


if __name__ == "__main__":
    seconds, size, *command = sys.argv[1:]
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208  (pathlib is slow to import)
        if descriptor > _PIPE:  # the worker itself inherited it
            os.closerange(descriptor, descriptor + 1)  # which passes over the listing's own
    if int(seconds):
        signal.alarm(int(seconds))
    else:  # its deadline can be paused, which only the worker knows of
        _end_with_the_worker()
    os.close(_PIPE)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if int(size):  # not the address space, of which Node and Java reserve far more than they use
        resource.setrlimit(resource.RLIMIT_DATA, (int(size), int(size)))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
