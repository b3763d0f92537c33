import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from tests.support import EVOFLEET, TINY, wait_for

SLOW = replace(TINY, topics=24, train=24, val=24, lessons=1, task_seconds=0.05)


class Shell:
    """Runs commands in local mode, in a folder with a world's files."""

    def __init__(self, folder, provider):
        self.folder, self.provider, self.started = folder, provider, []
        # Awkward on purpose: a socket's address must survive it.
        self.home = folder / "my home #1"
        self.env = os.environ | {"EVOFLEET_HOME": str(self.home), "OPENAI_BASE_URL": provider.url}
        provider.world.write(folder)

    def start(self, *arguments, program=EVOFLEET, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [program, *arguments]
        options = {"cwd": self.folder, "env": self.env, "text": True, "process_group": 0}
        self.started.append(subprocess.Popen(command, **options, **streams))
        return self.started[-1]

    def optimize(self, *arguments, **streams):
        data = ["--prompt-file", "seed.txt", "--train", "train.jsonl", "--val", "val.jsonl"]
        models = ["--task-model", "openai/task", "--reflection-model", "openai/reflection"]
        return self.start("optimize", *data, *models, "--concurrency", "4", *arguments, **streams)

    def processes(self):
        """All that this shell's commands started: no other process has this home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                in_home = process.cwd().startswith(str(self.home))  # Redis overwrites its environ
                if in_home or process.environ().get("EVOFLEET_HOME") == str(self.home):
                    found.append(process)
        return found

    def close(self):
        for command in self.started:
            command.kill()
            command.wait()
        wait_for(lambda: not self.processes(), seconds=30)


@pytest.fixture
def shell(tmp_path_factory, serve, needs_services):
    # A background job ignores SIGINT, and its commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    shell = Shell(tmp_path_factory.mktemp("s"), serve(SLOW))
    yield shell
    shell.close()
