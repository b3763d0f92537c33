"""A script that runs a command under limits of time and memory that outlive a killed worker."""

import os
import resource
import signal
import sys

if __name__ == "__main__":
    seconds, size, *command = sys.argv[1:]
    signal.alarm(int(seconds))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if int(size):  # not the address space, of which Node and Java reserve far more than they use
        resource.setrlimit(resource.RLIMIT_DATA, (int(size), int(size)))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
