"""Race optimizers to a target score in the same world, each against a provider of its own.

An entrant is a command. It starts in a folder holding train.jsonl, val.jsonl and seed.txt, and
reads OPENAI_BASE_URL, ARENA_TARGET, ARENA_SLOTS, ARENA_SECONDS and ARENA_SEED. Where the rows have
no answers, ARENA_METRIC names the metric. It writes result.json: `{"prompt": ..., "score": ...}`,
with its own count of task calls as "evals" if it keeps one, as "leaders" the time and the text of
each prompt that it would have returned, and any other figures as "breakdown". The clock runs from
its first request to that file.
"""

import argparse
import contextlib
import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from benchmarks.worlds import world_of
from evofleet.testing import Provider, World

ROOT = Path(__file__).resolve().parent.parent
_GRACE_SECONDS = 900  # past its limit, TurboGEPA goes on to score the rows that it skipped
_COLUMNS = ("seconds", "startup", "task", "reflection", "claimed", "truth", "slots_used")


def entrant(name: str, options: str = "") -> str:
    """Return an entrant's command line. TurboGEPA is no dependency of ours, so uv installs it."""
    runner = "uv run --quiet" if name == "turbo_gepa" else shlex.quote(sys.executable)
    return f"{runner} {shlex.quote(str(ROOT / f'benchmarks/entrants/run_{name}.py'))} {options}"


def race(command: str, world: World, seed: int, seconds: float) -> dict:
    """Run one entrant against a fresh provider of `world`, and return its figures."""
    folder = Path(tempfile.mkdtemp(prefix="arena-"))
    world.write(folder)
    with Provider(world) as provider, (folder / "log.txt").open("w") as log:
        env = os.environ | {
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": "arena",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "EVOFLEET_HOME": str(folder / "home"),  # an empty cache
            "PYTHONPATH": str(ROOT),
            "ARENA_METRIC": "" if "answer" in world.train[0] else "benchmarks.notes:check",
            "ARENA_TARGET": str(world.setting.target),
            "ARENA_SLOTS": str(world.setting.slots),
            "ARENA_SECONDS": str(seconds),
            "ARENA_SEED": str(seed),
        }
        launched = time.time()
        process = subprocess.Popen(
            shlex.split(command), cwd=folder, env=env, stdout=log, stderr=log, process_group=0
        )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(seconds + _GRACE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    file, stats = folder / "result.json", provider.stats
    if not file.exists() or stats.first_request is None:
        raise RuntimeError(f"no result: see {folder / 'log.txt'}")
    result, elapsed = json.loads(file.read_text()), file.stat().st_mtime - stats.first_request
    return asdict(stats) | {
        "seconds": elapsed,
        "startup": stats.first_request - launched,
        "own_count": result.get("evals"),
        "breakdown": result.get("breakdown", {}),
        "reached": result["score"] >= world.setting.target - 1e-9,
        "claimed": result["score"],
        "truth": world.truth(result["prompt"]),
        "slots_used": stats.busy_seconds / elapsed / world.setting.slots,
        "curve": [(0, world.truth((folder / "seed.txt").read_text()))]
        + [(at - stats.first_request, world.truth(text)) for at, text in result.get("leaders", [])],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entrants", nargs="+", metavar="'NAME [OPTIONS]'", help="in entrants/")
    parser.add_argument("--world", default="routing")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--seconds", type=float, default=900, help="each entrant's time limit")
    parser.add_argument("--speed", type=float, default=1, help="divides the latencies")
    parser.add_argument("--jobs", type=int, default=1, help="races at once")
    args = parser.parse_args()
    print(f"{'reached':>8}", *(f"{column:>10}" for column in _COLUMNS), " medians of")
    with ThreadPoolExecutor(args.jobs) as pool:
        races = {
            name: [
                pool.submit(
                    race,
                    entrant(*name.split(" ", 1)),
                    world_of(args.world, seed, args.speed),
                    seed,
                    args.seconds / args.speed,
                )
                for seed in args.seeds
            ]
            for name in args.entrants
        }
        for name, futures in races.items():
            runs = [future.result() for future in futures]
            runs = [run | {"seconds": run["seconds"] * args.speed} for run in runs]
            medians = (f"{statistics.median(run[c] for run in runs):10.2f}" for c in _COLUMNS)
            print(f"{sum(run['reached'] for run in runs):8}", *medians, "", name, flush=True)


if __name__ == "__main__":
    main()
