"""Measure what each part of the search adds to the true quality, in the simulated worlds.

    parts      each part on against off, at an equal budget of evaluations
    governor   the convergence check: a run that it stops against one twice as long
    flat       how often a run shows a gain where there is none

Runs take place on a virtual clock. With --stack they use Redis, Celery and HTTP, at a tenth of
the worlds' latencies, which takes about thirty times as long.
"""

import argparse
import os
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import sqrt
from multiprocessing import Pool
from statistics import fmean, stdev

import evofleet
from benchmarks.virtual import run_virtually
from evofleet.testing import SEED_PROMPT, SETTINGS, Provider, World

_USUAL = ["reflection", "examples"]
_COSTS = ("seconds", "reflections", "length")
_ENDLESS = {"patience": 10**6, "low_epochs": 10**6}
# Each part's options when it is on, and when it is off. One of the two is the default.
PARTS = {
    "reflection": ({}, {"strategies": ["examples"], "reflection_model": None}),
    "examples": ({}, {"strategies": ["reflection"]}),
    "mates": ({}, {"mates": 0}),
    "the ladder": ({}, {"ladder": "none"}),
    "adapt": ({"adapt": True}, {"adapt": False}),
    **{
        name: ({"strategies": [*_USUAL, name]}, {})
        for name in ("induction", "thinking", "format", "clarity")
    },
    "judge": ({"judge": "qa", "judge_model": "openai/judge"}, {}),
    "merge": ({"merge_every": 2}, {}),
    "compression": ({"compress_every": 3}, {}),
    "temperature": ({"temperature": 1}, {}),
    "staged": ({"staged": True}, {}),
    "4 islands": ({"islands": 4}, {}),
    "3 children a call": ({"children": 3}, {}),
    "keep best": ({"keep": "best"}, {}),
    "halving": ({"gate": "halving"}, {}),
}


@dataclass(frozen=True)
class Figures:
    """Figures describes one run. `truth` is the true quality of the prompt that it returned."""

    truth: float
    frontier_truth: float  # the highest
    length: int
    seconds: float
    evals: int
    reflections: int
    saved: float  # of scoring each candidate on all of val
    stop_reason: str
    shown: bool


def measure(on_stack: bool, name: str, seed: int, changes: dict) -> Figures:
    """Run one search in the world `name`, with `changes` to the options, and return its figures."""
    world = World(SETTINGS[name], seed)
    options = {
        "prompt": SEED_PROMPT,
        "train": world.train,
        "val": world.val,
        "task_model": "openai/task",
        "reflection_model": "openai/reflection",
        "api_base": "http://127.0.0.1/v1",
        "concurrency": world.setting.slots,
        "random_seed": seed,
    } | changes
    result, status = (_run_on_stack if on_stack else run_virtually)(world, options)

    def truth(prompt: evofleet.Prompt) -> float:
        turns = [turn["content"] for turn in prompt.examples]
        return world.truth(prompt.text, turns, prompt.params.get("temperature"))

    minibatch, chosen = status.rungs[0], result.compressed or result.best
    return Figures(
        truth=truth(chosen),
        frontier_truth=max(map(truth, result.frontier)),
        length=chosen.length,
        seconds=result.spend.seconds,
        evals=result.spend.evals,
        reflections=result.spend.reflections,
        saved=1 - result.spend.evals / ((minibatch.pruned + minibatch.passed) * len(world.val)),
        stop_reason=result.stop_reason,
        shown=result.gain.shown,
    )


def _run_on_stack(world: World, options: dict) -> tuple[evofleet.Result, evofleet.Status]:
    slow, statuses = world.setting, []
    world.setting = replace(
        slow, task_seconds=slow.task_seconds / 10, reflection_seconds=slow.reflection_seconds / 10
    )
    with tempfile.TemporaryDirectory() as home, Provider(world) as provider:
        os.environ["EVOFLEET_HOME"] = home
        options |= {"api_base": provider.url, "progress": statuses.append}
        return evofleet.optimize(**options), statuses[-1]


def parts(measure_all, args) -> None:
    """Print each part's gain in true quality and its change in cost, on against off."""
    runs, measured = list(product(args.worlds, range(1, args.seeds + 1))), {}

    def figures(changes: dict) -> list[Figures]:
        if repr(changes) not in measured:
            options = {"max_evals": args.evals} | changes
            measured[repr(changes)] = measure_all([(*run, options) for run in runs])
        return measured[repr(changes)]

    def by_world(values: list[float]) -> list[float]:
        return [fmean(values[i : i + args.seeds]) for i in range(0, len(values), args.seeds)]

    _header("Part", "Default", *args.worlds, "All", *map(str.capitalize, _COSTS))
    usual = figures({})
    truths = [f.truth for f in usual]
    costs = (f"{fmean(getattr(f, field) for f in usual):.0f}" for field in _COSTS)
    means = (f"{truth:.3f}" for truth in [*by_world(truths), fmean(truths)])
    _row("The base", "", *means, *costs)
    for name in args.parts:
        on, off = map(figures, PARTS[name])
        gains = [a.truth - b.truth for a, b in zip(on, off, strict=True)]
        totals = ([sum(getattr(f, field) for f in side) for side in (on, off)] for field in _COSTS)
        _row(
            name,
            "off" if PARTS[name][0] else "on",
            *(f"{gain:+.3f}" for gain in by_world(gains)),
            f"{fmean(gains):+.3f} ± {1.96 * stdev(gains) / sqrt(len(gains)):.3f}",
            *(f"{a / b - 1:+.0%}" if b else "" for a, b in totals),
        )


def governor(measure_all, args) -> None:
    """Print what stopping at convergence loses, and what pruning saved."""
    columns = ("Evaluations", "Truth", "Twice as long", "Its frontier's best", "Within 0.03")
    _header("World", "Stopped as", *columns, "The ladder saved")
    for world in args.worlds:
        seeds = range(1, args.seeds + 1)
        short = measure_all([(world, seed, {}) for seed in seeds])
        doubled = [_ENDLESS | {"max_evals": 2 * figures.evals} for figures in short]
        long = measure_all([(world, *run) for run in zip(seeds, doubled, strict=True)])
        close = sum(b.truth - a.truth <= 0.03 for a, b in zip(short, long, strict=True))
        _row(
            world,
            ", ".join(f"{n} {why}" for why, n in Counter(f.stop_reason for f in short).items()),
            f"{fmean(f.evals for f in short):,.0f}",
            *(f"{fmean(f.truth for f in runs):.3f}" for runs in (short, long)),
            f"{fmean(f.frontier_truth for f in long):.3f}",
            f"{close} of {args.seeds}",
            f"{fmean(f.saved for f in short):.0%}",
        )


def flat(measure_all, args) -> None:
    """Print how often a run reports a significant gain in a world where no prompt can help."""
    runs = measure_all([("flat", seed, {}) for seed in range(1, args.seeds + 1)])
    shown, evals = sum(f.shown for f in runs), fmean(f.evals for f in runs)
    print(f"A gain was shown in {shown} of {args.seeds} runs, of {evals:,.0f} evaluations each.")


def _header(*cells: str) -> None:
    _row(*cells)
    print("|---" * len(cells) + "|")


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    tables = {table.__name__: table for table in (parts, governor, flat)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=tables)
    parser.add_argument(
        "--worlds", nargs="+", choices=SETTINGS, default=["routing", "noisy", "rich"]
    )
    parser.add_argument("--seeds", type=int, default=20, help="how many, from 1")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    parser.add_argument("--evals", type=int, default=1500, help="the budget for parts")
    parser.add_argument("--stack", action="store_true")
    args = parser.parse_args()
    with Pool() as pool:
        tables[args.table](partial(pool.starmap, partial(measure, args.stack), chunksize=1), args)


if __name__ == "__main__":
    main()
