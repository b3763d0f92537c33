"""Make the tables and the plot of docs/performance.md: python -m benchmarks.bench [FOLDER]

Each run and measurement is kept in the folder, evofleet's under its commit. Only what the folder
lacks is run.
"""

import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import overhead
from benchmarks.priced.plot import draw
from benchmarks.priced.problems import TARGET_SECONDS, Terms, cases_of
from benchmarks.priced.runs import Entrant, compare, results
from benchmarks.priced.summary import line
from benchmarks.race import ROOT
from benchmarks.replay.table import TABLES

# GEPA's settings were chosen on seeds from 101. The first gained the most for a dollar in the
# replay, and reached the rule worlds' targets for the least. The second reaches them sooner.
TUNED = Entrant.parse("gepa minibatch=12 select=current_best")
PARALLEL = Entrant.parse("gepa minibatch=16 select=current_best pxn=[1,3] keep_best=true")
DEFAULTS = Entrant.parse("gepa")
_DOLLAR, _LESS = Terms(dollars=1), Terms(dollars=0.7)
_TARGET = Terms(seconds=TARGET_SECONDS, to_target=True)


def _cases(world: str, seeds: int) -> list:
    return cases_of(world, range(1, seeds + 1), TABLES)


def searches(folder: Path, evofleet: Entrant) -> None:
    """Print the tables of evofleet against GEPA, and draw the replay's plot."""
    replay = _cases("replay", 4)
    with ProcessPoolExecutor() as pool:

        def table(entrants: list[Entrant], terms: Terms, *worlds: list) -> list[list[dict]]:
            print()
            return compare(pool, folder, entrants, terms, list(worlds))

        entrants = [TUNED, DEFAULTS, PARALLEL, evofleet]
        tuned, defaults, _, own = table(entrants, _DOLLAR, replay)
        for_less = results(pool, folder, evofleet, _LESS, replay)
        print(line(f"replay: {evofleet}, {_LESS}", for_less, tuned, _LESS))
        table(entrants, _DOLLAR, _cases("subtle", 100))
        rule_worlds = (_cases(world, 25) for world in ("routing", "noisy", "wide", "notes"))
        table([PARALLEL, TUNED, evofleet], _TARGET, *rule_worlds)
        table([evofleet], _DOLLAR, _cases("flat", 100))
    draw({"evofleet": own, "GEPA, tuned": tuned, "GEPA, defaults": defaults}, folder / "replay.png")


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else "build/priced")
    describe = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.check_output(describe, cwd=ROOT, text=True).strip()
    searches(folder, Entrant("evofleet", {}, commit))
    for part in (overhead.throughput, overhead.rows, overhead.candidates):
        if not (file := folder / f"{part.__name__}@{commit}.json").exists():
            file.write_text(json.dumps(part()))
        print(f"\n{part.__name__}: {file.read_text()}")


if __name__ == "__main__":
    main()
