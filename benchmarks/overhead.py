"""Measure what evofleet itself costs, with a provider that takes no time.

From the repository's root: python -m benchmarks.overhead [throughput] [rows] [candidates]
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

from benchmarks.race import ROOT, entrant, race
from evofleet.schedulers.planner import decide
from evofleet.testing import SETTINGS, Provider, World
from tests.unit.builders import spec
from tests.unit.runs import Run

_INSTANT = replace(SETTINGS["instant"], val=5000, target=0, slots=256)
_ENDLESS = {"patience": 10**6, "low_epochs": 10**6}


def throughput(repeats: int = 5) -> dict:
    """Measure each entrant's evaluations a second, and its time to the first request.

    The seed meets the target, so each entrant only scores it on val.
    """
    figures = {}
    for name, command in (
        ("evofleet", entrant("evofleet")),
        ("GEPA", entrant("gepa", "--litellm")),
        ("GEPA without litellm", entrant("gepa")),
    ):
        runs = [race(command, World(_INSTANT, seed), seed, 600) for seed in range(repeats)]
        figures[name] = {
            "rate": median(run["task"] / run["seconds"] for run in runs),
            "startup": median(run["startup"] for run in runs),
        }
    return figures


def rows(sizes: tuple[int, ...] = (10_000, 100_000)) -> dict:
    """Measure a command that reads CSV files, nine tenths train, and scores its seed on val."""
    return {size: _command(size) for size in sizes}


def _command(size: int) -> dict:
    world = World(_INSTANT)
    with tempfile.TemporaryDirectory() as folder, Provider(world) as provider:
        for name, numbers in (("train", range(size // 10, size)), ("val", range(size // 10))):
            with (Path(folder) / f"{name}.csv").open("w", newline="") as file:
                lines = ((f"{n}. {world.val[n % 999]['input']}", n % 50) for n in numbers)
                csv.writer(file).writerows([("text", "label"), *lines])
        flags = "--train train.csv --val val.csv --task-model openai/task --api-base "
        flags += provider.url
        command = [sys.executable, "-m", "evofleet", "optimize", "--prompt", "Route it."]
        command += [*flags.split(), "--target", "0", "--concurrency", "256"]
        meter = [sys.executable, "-m", "benchmarks.overhead", "_meter", folder, *command]
        return json.loads(subprocess.check_output(meter, cwd=ROOT))


def _meter(folder: str, *command: str) -> None:
    """Run `command`, and print the CPU time of all its processes and the memory of the largest.

    This runs in a process of its own, whose only children are the command and its services.
    """
    env = {"EVOFLEET_HOME": folder, "PATH": os.environ["PATH"]}
    subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps({"cpu": used.ru_utime + used.ru_stime, "megabytes": used.ru_maxrss / 1024}))


def candidates(sizes: tuple[int, ...] = (1000, 10_000)) -> dict:
    """Measure the planner and the run state alone, over a run whose children rarely gain."""
    return {size: _planned(size) for size in sizes}


def planned_run(size: int) -> Run:
    options = spec(100, 100, limits={"max_rounds": size // 4}, **_ENDLESS)
    return Run(options, lambda job, rng: rng.choice([-0.2, -0.1, -0.05, 0]), start=0.6)


def _planned(size: int) -> dict:
    times = []

    def timed(*so_far):
        began = time.process_time()
        decision = decide(*so_far)
        times.append(1000 * (time.process_time() - began))
        return decision

    began = time.process_time()
    with patch("tests.unit.runs.decide", timed):
        run = planned_run(size)
    cpu, last = time.process_time() - began, quantiles(times[-len(times) // 10 :], n=100)
    tracemalloc.start()
    state = type(run.state)(run.log)
    held = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()
    figures = {"cpu": cpu, "megabytes": held, "median_ms": last[49], "p99_ms": last[98]}
    return figures | {"candidates": len(state.population.by_id)}


if __name__ == "__main__":
    if sys.argv[1:2] == ["_meter"]:
        _meter(*sys.argv[2:])
    else:
        for part in (throughput, rows, candidates):
            if part.__name__ in sys.argv or not sys.argv[1:]:
                print(part.__name__, json.dumps(part()), flush=True)
