"""Where to find the programs that local mode runs."""

import os
import shutil
import sys
from pathlib import Path

from evofleet.pipelines.errors import StackError

_INSTALLERS = {
    "brew": "brew install valkey",
    "apt-get": "sudo apt-get install redis-server",
    "dnf": "sudo dnf install valkey",
    "pacman": "sudo pacman -S valkey",
    "apk": "sudo apk add valkey",
    "zypper": "sudo zypper install valkey",
}


def redis_server() -> str:
    """Return the path of redis-server or valkey-server, or raise with how to install one."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    for name in ("redis-server", "valkey-server"):
        if found := shutil.which(name, path=path):
            return str(Path(found).absolute())
    install = next(
        (command for installer, command in _INSTALLERS.items() if shutil.which(installer)),
        "conda install -c conda-forge valkey-server",
    )
    raise StackError(
        "evofleet needs redis-server or valkey-server, and found neither. Install one with:\n"
        f"  {install.removeprefix('sudo ') if os.getuid() == 0 else install}"
    )


def python_module(name: str) -> list[str]:
    """Return the command that runs a module in this interpreter.

    -P keeps a `redis.py` or `celery.py` in the working folder from posing as the library.
    """
    return [sys.executable, "-P", "-u", "-m", name]
