"""Runs `evofleet` and Python commands in forks of one process that has already imported evofleet.

Importing takes most of a short command's time. A fork gets the command's arguments, folder,
environment and streams, but none of its signals, so tests of those start real processes.

    python preloaded.py SOCKET                        the server
    python -S preloaded.py SOCKET evofleet ARGUMENTS  a command
    python -S preloaded.py SOCKET -c CODE             a program; also -m MODULE ARGUMENTS
"""

import marshal
import os
import socket
import sys

_STREAMS = [0, 1, 2]


def ask(address, arguments):
    """Have the server run a command in this process's place, and return its exit status."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], _STREAMS)
        server.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
        server.shutdown(socket.SHUT_WR)
        return server.recv(1)[0]


def serve(address):
    """Accept commands for ever. It returns only in a fork, with the arguments to run there."""
    import signal

    _import_evofleet()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while True:
            client, _ = listener.accept()
            if not os.fork():
                break
            client.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with client, client.makefile("rb") as request:
        _, streams, _, _ = socket.recv_fds(client, 1, len(_STREAMS))
        arguments, folder, env = marshal.loads(request.read())
        if command := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
            client.sendall(bytes([status % 256]))
            os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # The old objects remember what kind of file they were opened on.
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(number, mode, buffering=1, closefd=False) for number, mode in enumerate("rww")
    )
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    return arguments


def _import_evofleet():
    import gc
    from importlib import import_module
    from pkgutil import walk_packages

    from evofleet.pipelines.records import Record

    for package in map(import_module, ("evofleet.cli", "evofleet.client")):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    import_module("evofleet.api")
    for record in Record.__subclasses__():
        record.model_rebuild()
    gc.freeze()


def run(kind, *arguments):
    import runpy
    from types import ModuleType

    from evofleet.cli.app import main

    if kind == "evofleet":
        sys.argv = [kind, *arguments]
        return main()
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    if kind == "-m":
        sys.argv = list(arguments)
        return runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    sys.argv, sys.modules["__main__"] = [kind], ModuleType("__main__")
    return exec(arguments[0], vars(sys.modules["__main__"]))


if __name__ == "__main__":
    _, address, *asked = sys.argv
    if asked:
        sys.exit(ask(address, asked))
    run(*serve(address))
