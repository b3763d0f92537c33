"""Compare optimizers at real prices and latencies, on a virtual clock.

    python -m benchmarks.priced gepa evofleet "evofleet gate=halving tuning.chunk_rows=8"
    python -m benchmarks.priced gepa evofleet --worlds routing notes --target --seeds 101 110

An entrant is `evofleet` or `gepa`, followed by settings as NAME=JSON. evofleet takes its options,
and `tuning.NAME` for a field of `TUNING`. GEPA takes minibatch, select, pxn=[P,N], keep_best and
its own keywords. GEPA's runs are kept and reused, and so are those of `evofleet@TAG`.
The entrant `stack speed=5` is evofleet on Redis, Celery and HTTP, five times faster than life.

The columns are means, and intervals are 95%. Unused: reflections whose child was never evaluated.
Worse: the result is truly worse than the seed. Shown: the run reported a significant gain.
Held: its interval held the true gain. A run that missed its target counts as the time limit.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.priced.problems import RULE_WORLDS, TARGET_SECONDS, WORLDS, Terms, cases_of
from benchmarks.priced.runs import Entrant, compare
from benchmarks.replay.table import TABLES


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("entrants", nargs="+", type=Entrant.parse, metavar="ENTRANT")
    add("--worlds", nargs="+", choices=WORLDS, default=["replay"])
    add("--tables", nargs="+", type=Path, default=TABLES, metavar="FILE", help="of the replay")
    seeds = "figures use seeds from 1, and tuning from 101"
    add("--seeds", nargs=2, type=int, default=[101, 101], metavar=("FROM", "TO"), help=seeds)
    add("--dollars", type=float, help="the budget: 1, unless there is another limit")
    add("--seconds", type=float, help=f"the time limit: {TARGET_SECONDS} with --target")
    add("--target", action="store_true", help="run to each rule world's target")
    add("--task-price", type=float, default=1, metavar="FACTOR")
    add("--reflection-price", type=float, default=1, metavar="FACTOR")
    add("--jobs", type=int, help="runs at once: one a core")
    add("--folder", type=Path, default=Path("build/priced"), help="for each run's figures")
    args = parser.parse_args()
    if args.target and not set(args.worlds) <= set(RULE_WORLDS):
        parser.error(f"--target needs --worlds among {', '.join(RULE_WORLDS)}")
    return args


def main() -> None:
    args = arguments()
    seconds = args.seconds or (TARGET_SECONDS if args.target else None)
    dollars = args.dollars or (None if seconds else 1)
    terms = Terms(dollars, seconds, args.target, args.task_price, args.reflection_price)
    seeds = range(args.seeds[0], args.seeds[1] + 1)
    with ProcessPoolExecutor(args.jobs) as pool:
        worlds = [cases_of(world, seeds, args.tables) for world in args.worlds]
        compare(pool, args.folder, args.entrants, terms, worlds)


if __name__ == "__main__":
    main()
