"""Measure what each part of the search adds to the true gain, at real prices and latencies.

    parts         each part on against off, for equal dollars
    convergence   a run that the convergence check stops against one with twice its dollars

Runs take place on a virtual clock. With --tag they are kept, and the same tag reuses them.
"""

import argparse
from collections import Counter
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean

from benchmarks.priced.models import TASK
from benchmarks.priced.problems import WORLDS, Case, Terms, cases_of
from benchmarks.priced.runs import Entrant, results, run_one
from benchmarks.priced.summary import header, margin, row
from benchmarks.replay.table import TABLES

_USUAL = ["reflection", "examples"]
_UNLABELLED = ("subtle", "notes")
_NEED_ANSWERS = (*_USUAL, "induction", "format")  # without reflection, only examples are left
_COSTS = ("dollars", "seconds", "reflections", "length")
_ENDLESS = {"patience": 10**6, "low_epochs": 10**6}
_CLOSE = 0.01  # of true gain
# Each part's options when it is on, and when it is off. One of the two is the default.
PARTS = {
    "reflection": (
        {},
        {"strategies": ["examples"], "reflection_model": None, "reflection_price": None},
    ),
    "examples": ({}, {"strategies": ["reflection"]}),
    "mates": ({}, {"mates": 0}),
    "the sequential gate": ({}, {"gate": "parent"}),
    "pruning": ({}, {"ladder": "none"}),
    "adapt": ({"adapt": True}, {"adapt": False}),
    **{
        name: ({"strategies": [*_USUAL, name]}, {})
        for name in ("induction", "thinking", "format", "clarity")
    },
    "judge": ({"judge": "qa", "judge_model": "openai/judge", "judge_price": TASK[:2]}, {}),
    "merge": ({"merge_every": 2}, {}),
    "compression": ({"compress_every": 3}, {}),
    "temperature": ({"temperature": 1}, {}),
    "staged": ({"staged": True}, {}),
    "4 islands": ({"islands": 4}, {}),
    "3 children a call": ({"children": 3}, {}),
    "keep best": ({"keep": "best"}, {}),
    "halving": ({"gate": "halving"}, {}),
}


def parts(pool: Executor, worlds: list[list[Case]], args: argparse.Namespace) -> None:
    """Print what each part adds to the true gain in each world, and its change in cost."""

    def measure(changes: dict, cases: list[Case]) -> list[dict]:
        entrant = Entrant("evofleet", _suited(changes, cases[0].world), args.tag)
        return results(pool, args.folder, entrant, Terms(args.dollars), cases)

    def cost(runs: list[dict], field: str) -> float:
        return fmean(run[field] for run in runs)

    print(header("Part", "Default", *args.worlds, *map(str.capitalize, _COSTS)))
    usual = [measure({}, cases) for cases in worlds]
    gains, everywhere = (
        (_interval([r["gain"] for r in runs]) for runs in usual),
        list(chain(*usual)),
    )
    print(row("The base", "", *gains, *(f"{cost(everywhere, field):,.4g}" for field in _COSTS)))
    for name in args.parts:
        gains, all_on, all_off = [], [], []
        for cases, base in zip(worlds, usual, strict=True):
            if name in _NEED_ANSWERS and cases[0].world in _UNLABELLED:
                gains.append("-")
                continue
            on, off = (measure(changes, cases) if changes else base for changes in PARTS[name])
            gains.append(_interval(_leads(on, off)))
            all_on += on
            all_off += off
        totals = (
            [sum(run[field] for run in side) for side in (all_on, all_off)] for field in _COSTS
        )
        costs = (f"{a / b - 1:+.0%}" if b else "" for a, b in totals)
        print(row(name, "off" if PARTS[name][0] else "on", *gains, *costs), flush=True)


def _suited(changes: dict, world: str) -> dict:
    """Return `changes` without few-shot examples where the world's rows have no answers."""
    if world in _UNLABELLED and "strategies" in changes:
        return changes | {"strategies": [s for s in changes["strategies"] if s != "examples"]}
    return changes


def convergence(pool: Executor, worlds: list[list[Case]], args: argparse.Namespace) -> None:
    """Print what a run without limits spends, and what twice as much would have added."""
    columns = ("Dollars", "True gain", "Twice the dollars add", f"At most {_CLOSE}")
    print(header("World", "Stopped as", *columns))
    for cases in worlds:
        short = results(pool, args.folder, Entrant("evofleet", {}, args.tag), Terms(), cases)
        doubled = [Terms(2 * run["dollars"]) for run in short]
        long = list(pool.map(partial(run_one, Entrant("evofleet", _ENDLESS)), doubled, cases))
        reasons, added = Counter(run["stop_reason"] for run in short), _leads(long, short)
        cells = (
            ", ".join(f"{count} {reason}" for reason, count in reasons.items()),
            f"{fmean(run['dollars'] for run in short):.2f}",
            _interval([run["gain"] for run in short]),
            _interval(added),
            f"{sum(gain <= _CLOSE for gain in added)} of {len(cases)}",
        )
        print(row(cases[0].world, *cells), flush=True)


def _leads(own: list[dict], others: list[dict]) -> list[float]:
    return [a["gain"] - b["gain"] for a, b in zip(own, others, strict=True)]


def _interval(values: list[float]) -> str:
    return f"{fmean(values):+.3f} ± {margin(values):.3f}"


def main() -> None:
    tables = {table.__name__: table for table in (parts, convergence)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("table", choices=tables)
    add("--worlds", nargs="+", choices=WORLDS, default=["replay", "subtle", "routing", "rich"])
    add("--runs", type=int, default=len(TABLES), help="in each world")
    add("--first-seed", type=int, default=1, help="figures use seeds from 1, and tuning from 101")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    add("--dollars", type=float, default=1, help="the budget for parts")
    add("--tag", default="")
    add("--jobs", type=int, help="runs at once: one a core")
    add("--folder", type=Path, default=Path("build/priced"), help="for each run's figures")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.runs)
    worlds = [cases_of(world, seeds, TABLES)[: args.runs] for world in args.worlds]
    with ProcessPoolExecutor(args.jobs) as pool:
        tables[args.table](pool, worlds, args)


if __name__ == "__main__":
    main()
