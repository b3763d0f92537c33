"""Real servers and real evofleet processes, for tests that need a fleet of their own."""

import asyncio
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import redis

from evofleet.infra.embedded.executables import redis_server
from evofleet.infra.redis_url import Address
from evofleet.infra.store import heartbeats
from evofleet.infra.store.connection import Store
from evofleet.infra.store.overview import overview
from tests.support import ROOT, wait_for

BIN = Path(sys.executable).parent
COMMAND = [sys.executable, "-S", str(ROOT / "tests/integration/evaluation/command.py")]
_PROCESS = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = count(10_000 + 800 * (os.getppid() % 25) + 100 * _PROCESS)  # another suite may run too
ALLOWED = {
    "EVOFLEET_ALLOW_MODULES": "tests.scorers, tests.integration.evaluation.evaluators, "
    "tests.integration.agents.code",
    "EVOFLEET_ALLOW_ENDPOINTS": "127.0.0.1",
    "EVOFLEET_ALLOW_COMMANDS": shlex.join(COMMAND),
}


def free_port():
    """Return a port below those that the system hands out, as it stays unbound for a while."""
    return next(port for port in _PORTS if not listens(port))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Services:
    """Owns a folder and the processes started in it, and ends them all with their children."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))  # a socket's path must be short
        self.env = os.environ | ALLOWED | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        self.env["PYTHONUNBUFFERED"] = "1"  # their logs are read while they run
        self._started = []
        self.echo = "PYTEST_CURRENT_TEST" in os.environ  # pytest shows the logs of a failure

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for process in self._started:
            end(process)
            if self.echo or failure:
                print(process.args, process.log.read_text()[-4000:], sep="\n")
        shutil.rmtree(self.folder)

    def start(self, *command, cwd=ROOT, **env):
        """What it prints is in the file that its `log` names."""
        log = self.folder / f"{len(self._started)}.log"
        with log.open("w") as file:
            options = {"cwd": cwd, "env": self.env | env, "stdout": file, "stderr": file}
            process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options)
        process.log = log
        self._started.append(process)
        return process

    def redis(self, *options):
        """Starts the folder's Redis, or starts it again on its data, and makes it the fleet's."""
        place = ("--port", 0, "--unixsocket", self.folder / "sock", "--save", "")
        self.server = self.start(redis_server(), *place, *options, cwd=self.folder)
        self.env["EVOFLEET_REDIS_URL"] = f"unix://{self.folder}/sock"
        self.database = redis.Redis.from_url(self.url)
        wait_for(lambda: answers(self.database))
        return self.url

    @property
    def url(self):
        return self.env["EVOFLEET_REDIS_URL"]

    def alive(self, kind):
        return [
            p for p in read(self.url, heartbeats.listed) if (p.kind, p.state) == (kind, "alive")
        ]

    def await_workers(self, count=1):
        def ready():
            for process in self._started:
                assert (process.poll() or 0) <= 0, process.log.read_text()
            return len(self.alive("worker")) >= count

        wait_for(ready)

    def overview(self):
        return read(self.url, overview)

    def logs(self):
        return "".join(process.log.read_text() for process in self._started)


def end(process):
    if process.poll() is None:
        process.send_signal(signal.SIGSTOP)  # or it could start a child that is not on the list
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
    process.wait()


def answers(database):
    try:
        return database.ping()
    except redis.ConnectionError:
        return False


def read(url, reader):
    async def in_store():
        async with Store.open(Address(url)) as store:
            return await reader(store)

    return asyncio.run(in_store())
