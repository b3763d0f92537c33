"""Stops every process of a local run, as when a laptop sleeps. The run must then go on."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import psutil

from evofleet.testing import Provider, World
from tests.e2e.embedded.conftest import Shell
from tests.support import API_KEY, HARD, wait_for

# With one lesson in a reply, a few children may all learn topics that val lacks.
_WORLD = replace(HARD, lessons=4, task_seconds=0.2, reflection_seconds=0.5)
_MAX_EVALS = 300
_RESUMES_WITHIN = 15  # seconds


@contextmanager
def frozen(command):
    """Keep a command and all that it started stopped, inside the block."""
    parent = psutil.Process(command.pid)
    processes = [parent, *parent.children(recursive=True)]
    with ExitStack() as thaw:
        for process in processes:
            process.suspend()
            thaw.callback(process.resume)
        yield processes


def freeze(shell, seconds):
    """Return the run's result, and the seconds from the thaw until work had resumed."""
    stats = shell.provider.stats
    command = shell.optimize(
        *("--test", "test.jsonl", "--max-evals", str(_MAX_EVALS), "--json"),
        *("--strategy", "reflection"),  # the check of the scores reads only a prompt's text
        stderr=subprocess.DEVNULL,
    )
    wait_for(lambda: stats.task >= 60)
    with frozen(command) as processes:
        assert len(processes) == 5, "a command, a watchdog, Redis, a worker and a scheduler"
        time.sleep(seconds)
        # More calls than a job has rows, so retries of the open calls alone do not count as work.
        resumed = stats.task + len(shell.provider.world.val)
    thawed = time.monotonic()
    wait_for(lambda: stats.task > resumed or command.poll() is not None)
    wait = time.monotonic() - thawed
    result = json.loads(command.communicate(timeout=300)[0])
    assert (command.returncode, result["status"]) == (0, "finished"), result
    assert stats.task > resumed
    return result, wait


def check_scores(result, world):
    """In this world a prompt's replies are certain, so each score has one right value."""
    for prompt in (result["seed"], result["best"]):
        for split in ("val", "test"):
            rows = getattr(world, split)
            right = sum(
                world.answer(prompt["text"], row["input"]) == f"### {row['answer']}" for row in rows
            )
            assert prompt[split]["n"] == len(rows)
            assert round(prompt[split]["score"] * len(rows), 6) == right, (split, prompt)
    assert result["best"]["val"]["score"] > result["seed"]["val"]["score"]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.e2e.chaos.freeze", description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    seconds = parser.parse_args().seconds
    os.environ.pop("EVOFLEET_REDIS_URL", None)
    os.environ["OPENAI_API_KEY"] = API_KEY
    with tempfile.TemporaryDirectory() as folder, Provider(World(_WORLD)) as provider:
        shell = Shell(Path(folder), provider)
        try:
            result, wait = freeze(shell, seconds)
        finally:
            shell.close()
    calls, evals = provider.stats.task, result["spend"]["evals"]
    print(f"After a freeze of {seconds:g} s, work had resumed in {wait:.1f} s.")
    print(f"{calls} task calls were made and {evals} counted, of a budget of {_MAX_EVALS}.")
    check_scores(result, provider.world)
    print("The val and test scores of the seed and of the best prompt are true.")
    assert calls <= evals <= _MAX_EVALS
    assert wait <= _RESUMES_WITHIN


if __name__ == "__main__":
    main()
