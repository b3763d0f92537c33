"""Runs of entrants on cases in a process pool, with each run's figures kept in a file."""

import json
import shlex
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from benchmarks.priced import summary
from benchmarks.priced.problems import Case, Finish, Problem, Terms, problem_of

OPTIMIZERS = ("evofleet", "gepa", "stack")


class Entrant(NamedTuple):
    """An optimizer with its settings.

    evofleet's code changes between runs, so its figures are reused only under a `tag`.
    """

    optimizer: str
    settings: dict
    tag: str = ""

    @classmethod
    def parse(cls, text: str) -> "Entrant":
        """Read `OPTIMIZER[@TAG] [NAME=VALUE ...]`. A value is JSON, or else a string."""
        first, *pairs = shlex.split(text, posix=False)
        optimizer, _, tag = first.partition("@")
        if optimizer not in OPTIMIZERS:
            raise ValueError(f"{optimizer} is none of {OPTIMIZERS}")
        return cls(optimizer, {k: _value(v) for k, v in (p.split("=", 1) for p in pairs)}, tag)

    def __str__(self) -> str:
        dump = partial(json.dumps, separators=(",", ":"))
        pairs = (f"{k}={v if isinstance(v, str) else dump(v)}" for k, v in self.settings.items())
        return " ".join([f"{self.optimizer}@{self.tag}".removesuffix("@"), *sorted(pairs)])


def _value(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return text


def figures_of(problem: Problem, finish: Finish) -> dict:
    """Return the figures of one finished run, as they are kept."""
    models, gain, target = problem.models, finish.gain, problem.target
    interval = finish.interval
    return {
        "case": str(problem.case),
        **finish._asdict(),
        "truth": gain + problem.world.truth(problem.seed_prompt),
        "task": models.calls["task"],
        "reflections": models.calls["reflection"],
        "unused": models.unused_reflections,
        "dollars": models.dollars,
        "worse": gain < -1e-9,
        "held": interval and interval[0] - 1e-9 <= gain <= interval[1] + 1e-9,
        "reached": target and finish.score >= target - 1e-9,
    }


def run_one(entrant: Entrant, terms: Terms, case: Case) -> dict:
    """Run an entrant on one case, and return the run's figures."""
    run = import_module(f"benchmarks.priced.run_{entrant.optimizer}").run  # each is slow to import
    started, problem = time.process_time(), problem_of(case, terms)
    figures = figures_of(problem, run(problem, entrant.settings))
    return figures | {"cpu_seconds": time.process_time() - started}


def results(
    pool: Executor, folder: Path, entrant: Entrant, terms: Terms, cases: Sequence[Case]
) -> list[dict]:
    """Return an entrant's figures on the cases of one world, and run those that `folder` lacks."""
    name = str(entrant).replace("/", "_")
    file = folder / f"{cases[0].world} {terms}".replace(" ", ",") / f"{name}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    is_reused = entrant.tag or entrant.optimizer == "gepa"
    with file.open("a+" if is_reused else "w+") as lines:
        lines.seek(0)
        known = {run["case"]: run for run in map(json.loads, lines)}
        missing = [case for case in cases if str(case) not in known]
        for run in pool.map(partial(run_one, entrant, terms), missing):
            known[run["case"]] = run
            print(json.dumps(run), file=lines, flush=True)
    return [known[str(case)] for case in cases]


def compare(
    pool: Executor, folder: Path, entrants: list[Entrant], terms: Terms, worlds: list[list[Case]]
) -> list[list[dict]]:
    """Print a line for each entrant in each world, and return each entrant's runs in all."""
    print(summary.heading(str(terms), terms))
    pooled = [[] for _ in entrants]
    for cases in worlds:
        first = None
        for entrant, everywhere in zip(entrants, pooled, strict=True):
            runs = results(pool, folder, entrant, terms, cases)
            first = first or runs
            everywhere.extend(runs)
            print(summary.line(f"{cases[0].world}: {entrant}", runs, first, terms), flush=True)
    if len(worlds) > 1:
        for entrant, runs in zip(entrants, pooled, strict=True):
            print(summary.line(f"all: {entrant}", runs, pooled[0], terms))
    return pooled
