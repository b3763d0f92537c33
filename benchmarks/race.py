"""Race optimizers to a target score in the same world, each against a provider of its own.

An entrant is a command. It starts in a folder holding train.jsonl, val.jsonl and seed.txt, reads
OPENAI_BASE_URL, ARENA_TARGET, ARENA_SLOTS, ARENA_SECONDS and ARENA_SEED, and writes result.json:
`{"prompt": ..., "score": ...}`, with its own count of task calls as "evals" if it keeps one.
The clock runs from its first request to that file.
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
from dataclasses import asdict
from pathlib import Path

from evofleet.testing import SETTINGS, Provider, Setting, World

_GRACE_SECONDS = 120
_COLUMNS = ("seconds", "startup", "task", "reflection", "claimed", "truth", "slots_used")
_EVOFLEET = shlex.join(
    [sys.executable, str(Path(__file__).resolve().parent / "entrants/run_evofleet.py")]
)


def race(command: str, world: World, seed: int, seconds: int) -> dict[str, float] | None:
    """One entrant's figures, or None where it left no result."""
    folder = Path(tempfile.mkdtemp(prefix="arena-"))
    world.write(folder)
    with Provider(world) as provider, (folder / "log.txt").open("w") as log:
        env = os.environ | {
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": "arena",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "EVOFLEET_HOME": str(folder / "home"),  # an empty cache
            "ARENA_TARGET": str(world.setting.target),
            "ARENA_SLOTS": str(world.setting.slots),
            "ARENA_SECONDS": str(seconds),
            "ARENA_SEED": str(seed),
        }
        launched = time.time()
        entrant = subprocess.Popen(
            shlex.split(command), cwd=folder, env=env, stdout=log, stderr=log, process_group=0
        )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                entrant.wait(seconds + _GRACE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(entrant.pid, signal.SIGKILL)
    file, stats = folder / "result.json", provider.stats
    if not file.exists() or stats.first_request is None:
        print(f"no result: see {folder / 'log.txt'}", file=sys.stderr)
        return None
    result, elapsed = json.loads(file.read_text()), file.stat().st_mtime - stats.first_request
    return asdict(stats) | {
        "seconds": elapsed,
        "startup": stats.first_request - launched,
        "own_count": result.get("evals"),
        "claimed": result["score"],
        "truth": world.truth(result["prompt"]),
        "slots_used": stats.busy_seconds / elapsed / world.setting.slots,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entrants", nargs="*", metavar="NAME=COMMAND", help="default: evofleet")
    parser.add_argument("--world", default="routing", help="a name, or a JSON file of a Setting")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--seconds", type=int, default=600, help="each entrant's time limit")
    args = parser.parse_args()
    setting = SETTINGS.get(args.world) or Setting(**json.loads(Path(args.world).read_text()))
    entrants = dict(entrant.split("=", 1) for entrant in args.entrants) or {"evofleet": _EVOFLEET}
    finished: dict[str, list[dict[str, float]]] = {name: [] for name in entrants}
    for seed in args.seeds:
        for name, command in entrants.items():
            figures = race(command, World(setting, seed), seed, args.seconds)
            print(json.dumps({"entrant": name, "seed": seed} | (figures or {})), flush=True)
            if figures:
                finished[name].append(figures)
    print(f"\n{'medians':16}{'reached':>11}", *(f"{column:>10}" for column in _COLUMNS))
    for name, runs in finished.items():
        reached = f"{sum(run['claimed'] >= setting.target for run in runs)}/{len(args.seeds)}"
        medians = [statistics.median(run[c] for run in runs) for c in _COLUMNS] if runs else []
        print(f"{name:16}{reached:>11}", *(f"{median:10.2f}" for median in medians))


if __name__ == "__main__":
    main()
